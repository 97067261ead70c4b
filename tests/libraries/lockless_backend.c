/*
 * An ONNXIFI backend for many threads, whose inferences are over at once and report one operator each.
 * Every graph and event is a slot that is never reused, so it needs no lock, which would order its callers.
 */
#include "onnxifi_mock.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum {
	SLOT_LIMIT = 1 << 16
};

struct operator_event {
	char name[33];
	char type;
	uint64_t timestamp_ns;
	uint32_t lane;
	uint64_t duration_ns;
};

static struct slot {
	struct operator_event event;
	struct operator_event *pointer;
} slots[SLOT_LIMIT];

static struct slot *take_slot(void)
{
	static atomic_uint taken;
	unsigned index = atomic_fetch_add_explicit(&taken, 1, memory_order_relaxed);

	if (index >= SLOT_LIMIT)
		abort();
	return &slots[index];
}

static int32_t submit(struct fence *output, struct trace_list *list)
{
	struct slot *slot = take_slot();
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	slot->event = (struct operator_event){"conv", 'X', now.tv_sec * 1000000000ULL + now.tv_nsec, 1, 1};
	slot->pointer = &slot->event;
	if (list)
		*list = (struct trace_list){1, &slot->pointer};
	output->event = (handle)slot;
	return 0;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int32_t wait_for(handle event, uint32_t timeout_ms, int32_t *state, int32_t *run_status, char *message,
			size_t *message_size)
{
	*state = EVENT_SIGNALLED;
	*run_status = 0;
	return 0;
}

/* The client asks only for onnxWaitEventFor. */
int32_t onnxGetExtensionFunctionAddress(handle id, const char *name, extension *address)
{
	*address = (extension)wait_for;
	return 0;
}

int32_t onnxInitGraph(handle backend, const uint64_t *properties, size_t model_size, const void *model,
		      uint32_t weight_count, const struct tensor *weights, handle *graph,
		      uint32_t max_sequence, handle weight_reader)
{
	*graph = (handle)take_slot();
	return 0;
}

int32_t onnxRunGraph(handle graph, const struct fence *input_fence, struct fence *output_fence)
{
	return submit(output_fence, NULL);
}

int32_t onnxSetIOAndRunGraph(handle graph, uint32_t input_count, const struct tensor *inputs,
			     uint32_t output_count, const struct tensor *outputs, struct fence *output_fence,
			     struct trace_list *list)
{
	return submit(output_fence, list);
}

int32_t onnxGetEventState(handle event, int32_t *state)
{
	*state = EVENT_SIGNALLED;
	return 0;
}

int32_t onnxSetGraphIO(handle graph, uint32_t input_count, const struct tensor *inputs, uint32_t output_count,
		       const struct tensor *outputs)
{
	return 0;
}

int32_t onnxWaitEvent(handle event)
{
	return 0;
}

int32_t onnxReleaseEvent(handle event)
{
	return 0;
}

int32_t onnxReleaseGraph(handle graph)
{
	return 0;
}

int32_t onnxReleaseTraceEvents(struct trace_list *list)
{
	return 0;
}
