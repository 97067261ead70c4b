/* As much of ONNX Runtime as libtrace uses. Each run has one node, and counts in this copy's `mock_runs`. */
#include "abi/onnxruntime.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	NEWEST_VERSION = 16,
	TEXT_BYTES = 1024,
	NODE_US = 3
};

struct session {
	char path[TEXT_BYTES];
	FILE *profile;
	uint64_t start_ns;
	char *events;
	size_t event_bytes;
	FILE *event_stream;
};

atomic_int mock_runs;
void (*mock_after_node)(void);
int mock_filler; /* so many other events come before each node */

static uint64_t wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void spin(void)
{
	for (uint64_t end_ns = wall_ns() + NODE_US * 1000UL; wall_ns() < end_ns;)
		;
}

/* Options are their profile's prefix. */
static void *create_options(char **options)
{
	*options = calloc(1, TEXT_BYTES);
	return NULL;
}

static void *enable_profiling(char *options, const char *prefix)
{
	snprintf(options, TEXT_BYTES, "%s", prefix);
	return NULL;
}

static void *disable_profiling(char *options)
{
	return enable_profiling(options, "");
}

static void *create_session(const void *environment, const char *path, const char *options,
			    struct session **made)
{
	struct session *session = *made = calloc(1, sizeof(*session));

	(void)environment;
	(void)path;
	if (options && *options) {
		snprintf(session->path, TEXT_BYTES, "%s_date.json", options);
		session->profile = fopen(session->path, "w");
		session->start_ns = wall_ns();
		session->event_stream = open_memstream(&session->events, &session->event_bytes);
	}
	return NULL;
}

static void *run(struct session *session)
{
	uint64_t start_us;

	mock_runs++;
	if (!session->profile)
		return NULL;
	spin();
	start_us = (wall_ns() - session->start_ns) / 1000;
	spin();
	spin();
	for (int i = 0; i < mock_filler; i++)
		fputs("{\"cat\" : \"\n", session->event_stream);
	fprintf(session->event_stream,
		"{\"cat\" : \"Node\",\"pid\" :%d,\"tid\" :%ld,\"dur\" :%d,\"ts\" :%lu,\"ph\" : \"X\","
		"\"name\" :\"node_kernel_time\",\"args\" : {\"op_name\" : \"Add\"}},\n",
		getpid(), syscall(SYS_gettid), NODE_US, start_us);
	if (mock_after_node)
		mock_after_node();
	return NULL;
}

static void *run_async(void *session, void *options, void *input_names, void *inputs, size_t input_count,
		       void *output_names, size_t output_count, void **outputs, ort_run_callback callback,
		       void *data)
{
	(void)session, (void)options, (void)input_names, (void)inputs, (void)input_count, (void)output_names;
	callback(data, outputs, output_count, NULL);
	return NULL;
}

static void *end_profiling(struct session *session, struct ort_allocator *allocator, char **path)
{
	if (session->profile) {
		fclose(session->event_stream);
		fprintf(session->profile, "[\n%s]\n", session->events);
		fclose(session->profile);
		free(session->events);
		session->profile = NULL;
	}
	if (allocator)
		*path = strcpy(allocator->allocate(allocator, strlen(session->path) + 1), session->path);
	return NULL;
}

static void *get_profiling_start(const struct session *session, uint64_t *ns)
{
	*ns = session->start_ns;
	return NULL;
}

static void release_session(struct session *session)
{
	end_profiling(session, NULL, NULL);
	free(session);
}

static const void *const table[] = {[ORT_CreateSession] = create_session,
				    [ORT_Run] = run,
				    [ORT_CreateSessionOptions] = create_options,
				    [ORT_EnableProfiling] = enable_profiling,
				    [ORT_DisableProfiling] = disable_profiling,
				    [ORT_ReleaseSession] = release_session,
				    [ORT_ReleaseSessionOptions] = free,
				    [ORT_SessionEndProfiling] = end_profiling,
				    [ORT_SessionGetProfilingStartTimeNs] = get_profiling_start,
				    [ORT_RunAsync] = run_async};

static const void *get_api(uint32_t version)
{
	return version <= NEWEST_VERSION ? table : NULL;
}

static const char *get_version(void)
{
	return "mock";
}

const struct ort_api_base *OrtGetApiBase(void)
{
	static const struct ort_api_base base = {get_api, get_version};

	return &base;
}
