/* The ONNXIFI calls that are more than a range: those that follow graphs, inferences and extensions. */
#include "preload/api/onnxifi/backend_abi.h"
#include "preload/api/onnxifi/inference.h"
#include "preload/api/onnxifi/loaded_graphs.h"
#include "preload/hook/resolve.h"
#include "preload/hook/visit.h"

/* Neither passed on by a wrapper library nor made by a backend to itself: only such calls make inferences. */
static bool from_program(struct visit visit)
{
	return !visit.outer;
}

/* Opens the call's range, and declares `visit`. */
#define BEGIN(symbol) struct visit visit = visit_begin(library, site, #symbol, true)
/* Closes it, with `status` and these arguments. */
#define END(...) VISIT_END(visit, arg_signed("status", status), __VA_ARGS__)

/* NULL unless the fence holds an event. */
static const struct onnxifi_fence *event_fence(int32_t status, const struct onnxifi_fence *fence)
{
	if (!onnxifi_succeeded(status) || !fence)
		return NULL;
	return fence->tag == ONNXIFI_FENCE_TAG && fence->type == ONNXIFI_FENCE_EVENT ? fence : NULL;
}

static onnxifi_handle fence_event(int32_t status, const struct onnxifi_fence *fence)
{
	return event_fence(status, fence) ? fence->event : 0;
}

static void submitted(struct submission *submission, int32_t status, const struct onnxifi_fence *output_fence,
		      const char *inputs)
{
	submission->status = status;
	submission->fence = event_fence(status, output_fence);
	submission->inputs = inputs;
	inference_submitted(submission);
}

static const char *tensors(struct tensor_text *text, int32_t status, uint32_t count, const void *descriptors)
{
	return tensors_describe(text, count, onnxifi_succeeded(status) ? descriptors : NULL);
}

int32_t wrap_onnxInitBackend(onnxifi_handle id, const uint64_t *properties, onnxifi_handle *backend,
			     struct library *library, const void *site)
{
	BEGIN(onnxInitBackend);
	int32_t status = REAL(library, onnxInitBackend)(id, properties, backend);

	if (onnxifi_succeeded(status) && !this_thread.forwarding)
		backend_ask(library, id);
	END(arg_pointer("backend_id", id), arg_pointer("backend", ONNXIFI_OUTPUT(status, backend)));
	return status;
}

int32_t wrap_onnxGetEventState(onnxifi_handle event, int32_t *state, struct library *library,
			       const void *site)
{
	BEGIN(onnxGetEventState);
	int32_t status = REAL(library, onnxGetEventState)(event, state);
	int32_t answer = ONNXIFI_OUTPUT(status, state);

	if (answer == ONNXIFI_EVENT_SIGNALLED && from_program(visit))
		inference_polled(library, event);
	END(arg_pointer("event", event), arg_signed("state", answer));
	return status;
}

int32_t wrap_onnxWaitEvent(onnxifi_handle event, struct library *library, const void *site)
{
	BEGIN(onnxWaitEvent);
	uint64_t began_ns = from_program(visit) ? inference_wait_begins(library, event) : 0;
	int32_t status = REAL(library, onnxWaitEvent)(event);

	/* Any other error is the inference's. */
	if (began_ns && status != ONNXIFI_INVALID_EVENT)
		inference_waited(library, event, status, began_ns);
	END(arg_pointer("event", event));
	return status;
}

int32_t wrap_onnxWaitEventFor(onnxifi_handle event, uint32_t timeout_ms, int32_t *state, int32_t *outcome_at,
			      char *message, size_t *message_size, struct library *library, const void *site)
{
	BEGIN(onnxWaitEventFor);
	uint64_t began_ns = from_program(visit) ? inference_wait_begins(library, event) : 0;
	int32_t status =
		REAL(library, onnxWaitEventFor)(event, timeout_ms, state, outcome_at, message, message_size);
	bool fired = ONNXIFI_OUTPUT(status, state) == ONNXIFI_EVENT_SIGNALLED;
	int32_t outcome = fired ? ONNXIFI_OUTPUT(status, outcome_at) : 0;

	if (began_ns && fired)
		inference_waited(library, event, outcome, began_ns);
	END(arg_pointer("event", event), arg_unsigned("timeout_ms", timeout_ms),
	    arg_signed("state", ONNXIFI_OUTPUT(status, state)), arg_signed("run_status", outcome));
	return status;
}

int32_t wrap_onnxInitGraph(onnxifi_handle backend, const uint64_t *properties, size_t model_size,
			   const void *model, uintptr_t weight_count, const void *weights,
			   onnxifi_handle *graph, uintptr_t eighth, void *weight_reader,
			   struct library *library, const void *site)
{
	struct tensor_text text;
	BEGIN(onnxInitGraph);
	int32_t status = REAL(library, onnxInitGraph)(backend, properties, model_size, model, weight_count,
						      weights, graph, eighth, weight_reader);
	onnxifi_handle handle = ONNXIFI_OUTPUT(status, graph);
	uint64_t number =
		onnxifi_succeeded(status) && from_program(visit) ? graph_loaded(library, handle) : 0;

	END(arg_pointer("backend", backend), arg_pointer("graph", handle),
	    arg_unsigned("graph_number", number), arg_unsigned("model_size", model_size),
	    arg_unsigned("weight_count", (uint32_t)weight_count),
	    arg_string("weights", tensors(&text, status, weight_count, weights)));
	return status;
}

int32_t wrap_onnxSetGraphIO(onnxifi_handle graph, uint32_t input_count, const void *inputs,
			    uint32_t output_count, const void *outputs, struct library *library,
			    const void *site)
{
	struct tensor_text input_text;
	struct tensor_text output_text;
	BEGIN(onnxSetGraphIO);
	int32_t status = REAL(library, onnxSetGraphIO)(graph, input_count, inputs, output_count, outputs);

	tensors(&input_text, status, input_count, inputs);
	if (from_program(visit))
		graph_set_inputs(library, graph, input_text.text);
	END(arg_pointer("graph", graph), arg_string("inputs", input_text.text),
	    arg_string("outputs", tensors(&output_text, status, output_count, outputs)));
	return status;
}

int32_t wrap_onnxRunGraph(onnxifi_handle graph, const struct onnxifi_fence *input_fence,
			  struct onnxifi_fence *output_fence, struct library *library, const void *site)
{
	BEGIN(onnxRunGraph);
	struct submission submission = {
		.library = library, .site = site, .graph = graph, .tick = capture_ticks()};
	struct tensor_text text;
	/* Now, because the call may block while another thread sets the next inference's. */
	const char *inputs = graph_inputs(&text, library, graph);
	int32_t status = REAL(library, onnxRunGraph)(graph, input_fence, output_fence);

	if (from_program(visit))
		submitted(&submission, status, output_fence, inputs);
	END(arg_pointer("graph", graph), arg_pointer("input_event", fence_event(status, input_fence)),
	    arg_pointer("event", fence_event(status, output_fence)));
	return status;
}

int32_t wrap_onnxSetIOAndRunGraph(onnxifi_handle graph, uint32_t input_count, const void *inputs,
				  uint32_t output_count, const void *outputs,
				  struct onnxifi_fence *output_fence, uintptr_t trace_list,
				  struct library *library, const void *site)
{
	BEGIN(onnxSetIOAndRunGraph);
	struct submission submission = {.library = library, .site = site, .graph = graph};
	struct tensor_text input_text;
	struct tensor_text output_text;
	int32_t status;

	if (from_program(visit))
		submission.list = backend_events_prepare(library, &trace_list);
	submission.tick = capture_ticks();
	status = REAL(library, onnxSetIOAndRunGraph)(graph, input_count, inputs, output_count, outputs,
						     output_fence, trace_list);
	tensors(&input_text, status, input_count, inputs);
	if (from_program(visit))
		submitted(&submission, status, output_fence, input_text.text);
	END(arg_pointer("graph", graph), arg_pointer("event", fence_event(status, output_fence)),
	    arg_string("inputs", input_text.text),
	    arg_string("outputs", tensors(&output_text, status, output_count, outputs)));
	return status;
}

/* We act before a release, since another thread may get the same address as soon as that is done. */
#define WRAP_RELEASE(symbol, handle, before)                                                    \
	int32_t wrap_##symbol(onnxifi_handle handle, struct library *library, const void *site) \
	{                                                                                       \
		BEGIN(symbol);                                                                  \
		if (from_program(visit))                                                        \
			(before);                                                               \
		int32_t status = REAL(library, symbol)(handle);                                 \
		END(arg_pointer(#handle, handle));                                              \
		return status;                                                                  \
	}

WRAP_RELEASE(onnxReleaseEvent, event, inference_event_releasing(library, event))
WRAP_RELEASE(onnxReleaseGraph, graph, graph_releasing(library, graph))
WRAP_RELEASE(onnxReleaseTraceEvents, list, backend_events_before_release(list))

/* Backends differ on whether an extension's name ends in "Function". */
static enum call extension_named(const char *name)
{
	for (enum call call = FIRST_OF_onnxifi; call < END_OF_onnxifi; call++) {
		size_t size = strlen(call_name(call));

		if (!strncmp(name, call_name(call), size) &&
		    (!name[size] || !strcmp(name + size, "Function")))
			return call;
	}
	return CALL_COUNT;
}

static void intercept_extension(struct library *library, const char *name, function *address)
{
	const void *backend = (const void *)REAL(library, onnxGetExtensionFunctionAddress);
	enum call call = extension_named(name);
	KEEP_ERRNO();

	if (call == CALL_COUNT)
		return;
	if (!address_is_ours((const void *)*address)) {
		*address = library_intercept(call, *address, backend);
	} else if (*address == call_export(call)) {
		/* The backend meant its own export, but its reference bound to ours. */
		struct library *meant = resolve_export(call, backend);
		function target = atomic_load(&meant->functions[call]);

		if (!address_is_ours((const void *)target))
			*address = library_intercept(call, target, (const void *)target);
	}
}

int32_t wrap_onnxGetExtensionFunctionAddress(onnxifi_handle id, const char *name, function *address,
					     struct library *library, const void *site)
{
	BEGIN(onnxGetExtensionFunctionAddress);
	int32_t status = REAL(library, onnxGetExtensionFunctionAddress)(id, name, address);

	if (name && ONNXIFI_OUTPUT(status, address))
		intercept_extension(library, name, address);
	if (name && onnxifi_succeeded(status) && extension_named(name) == CALL_onnxSetIOAndRunGraph)
		backend_ask(library, id);
	END(arg_pointer("backend_id", id), arg_string("extension", name));
	return status;
}
