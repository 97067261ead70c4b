/* An ONNXIFI backend that returns the trace events it is told to, in any layout. Its event is the run's list.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct early_event {
	const char *name;
	char type;
	uint64_t timestamp;
	uint32_t tid;
};

struct final_event {
	char name[33];
	char type;
	uint64_t timestamp;
	uint32_t tid;
	uint64_t duration;
};

struct list {
	uint64_t count;
	void *events;
};

struct fence {
	int32_t tag;
	uint64_t type;
	struct list *event;
};

enum {
	LIMIT = 64
};

int layout, fill_late, fired, releases, lists_given;
void (*while_submitting)(void), (*while_waiting)(void);
static struct final_event planned[LIMIT];
static struct early_event early[LIMIT];
static void *pointers[LIMIT];
static uint32_t count;
static struct list no_list;

void plan(uint32_t index, const char *name, char type, uint64_t timestamp, uint32_t tid, uint64_t duration)
{
	planned[index] =
		(struct final_event){.type = type, .timestamp = timestamp, .tid = tid, .duration = duration};
	memcpy(planned[index].name, name, strnlen(name, 32));
	early[index] = (struct early_event){planned[index].name, type, timestamp, tid};
	pointers[index] = layout == 2 ? (void *)&planned[index] : (void *)&early[index];
	count = index + 1;
}

static void fill(struct list *list)
{
	const uint64_t junk_in_padding = 0xdeadULL << 32;

	*list = layout ? (struct list){count, pointers} : (struct list){count | junk_in_padding, early};
}

int32_t onnxSetIOAndRunGraph(void *graph, uint32_t input_count, void *inputs, uint32_t output_count,
			     void *outputs, struct fence *fence, struct list *list)
{
	(void)graph, (void)input_count, (void)inputs, (void)output_count, (void)outputs;
	if (while_submitting)
		while_submitting();
	lists_given += !!list;
	fence->event = list ? list : &no_list;
	if (!fill_late)
		fill(fence->event);
	return 0;
}

int32_t onnxWaitEvent(struct list *event)
{
	if (while_waiting)
		while_waiting();
	if (fill_late)
		fill(event);
	return 0;
}

int32_t onnxGetEventState(struct list *event, int32_t *state)
{
	(void)event;
	*state = fired ? 0x3395 : 0x16bd;
	return 0;
}

int32_t onnxReleaseEvent(struct list *event)
{
	(void)event;
	return 0;
}

#ifndef WITHOUT_RELEASE
/* Like Glow's, it leaves the list itself as it is. */
int32_t onnxReleaseTraceEvents(struct list *list)
{
	(void)list;
	memset(planned, 0, sizeof(planned));
	memset(early, 0, sizeof(early));
	releases++;
	return 0;
}
#endif
