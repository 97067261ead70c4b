/* The library that the benchmark's calls are forwarded to. It does nothing, so only the tracer is measured.
 */
#include "nothing.h"

#include "roctx.h"

enum {
	EVENT_NOT_SIGNALLED = 0x16BD
};

int roctxRangePushA(const char *message)
{
	(void)message;
	return 0;
}

int roctxRangePop(void)
{
	return 0;
}

int32_t onnxGetEventState(void *event, int32_t *state)
{
	(void)event;
	*state = EVENT_NOT_SIGNALLED;
	return 0;
}

int omnitrace_user_push_annotated_region(const char *name, struct annotation *annotations, size_t count)
{
	(void)name;
	(void)annotations;
	(void)count;
	return 0;
}

int omnitrace_user_push_region(const char *name)
{
	(void)name;
	return 0;
}

int omnitrace_user_pop_region(const char *name)
{
	(void)name;
	return 0;
}
