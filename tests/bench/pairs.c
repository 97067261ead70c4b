/* The benchmark's workload: `bench_pairs PAIRS WORKLOAD` pushes and pops ranges, then prints what it
 * cost. */
#include "clocks.h"
#include "roctx.h"
#include "workloads.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void repeated_names(unsigned long pairs)
{
	for (unsigned long first = 0; first < pairs; first += DEPTH) {
		for (unsigned long pair = first; pair < first + DEPTH; pair++)
			roctxRangePushA(names[pair % NAMES]);
		for (int level = 0; level < DEPTH; level++)
			roctxRangePop();
	}
}

static void *repeat_names(void *pairs)
{
	repeated_names((unsigned long)pairs);
	return NULL;
}

/* Each makes all the pairs. */
static void two_threads(unsigned long pairs)
{
	pthread_t other;

	if (pthread_create(&other, NULL, repeat_names, (void *)pairs))
		abort();
	repeated_names(pairs);
	pthread_join(other, NULL);
}

static const struct workload {
	const char *name;
	void (*run)(unsigned long pairs);
} workloads[] = {{"repeated", repeated_names},
		 {"unique", unique_names},
		 {"dlsym", through_dlsym},
		 {"nvtx", through_nvtx},
		 {"onnxifi", onnxifi_calls},
		 {"regions", plain_regions},
		 {"annotated", annotated_regions},
		 {"pytorch", pytorch_names},
		 {"random", random_names},
		 {"gaps", random_names_with_gaps},
		 {"threads", two_threads},
		 {"look-up-handle", look_up_on_handle},
		 {"look-up-default", look_up_globally}};

static const struct workload *workload_named(const char *name)
{
	for (size_t index = 0; index < sizeof workloads / sizeof *workloads; index++)
		if (strcmp(workloads[index].name, name) == 0)
			return &workloads[index];
	return NULL;
}

/* Not ru_maxrss, which starts from the size of the process that forked this one. */
static long peak_kib(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	if (!status)
		return 0;
	char line[256];
	long kib = 0;
	while (fgets(line, sizeof line, status))
		if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
			kib = strtol(line + strlen("VmHWM:"), NULL, 10);
	fclose(status);
	return kib;
}

int main(int argc, char **argv)
{
	long pairs = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	const struct workload *workload = argc == 3 ? workload_named(argv[2]) : NULL;
	if (pairs <= 0 || pairs % DEPTH || !workload) {
		fprintf(stderr, "usage: bench_pairs PAIRS WORKLOAD, with PAIRS a multiple of %d\n", DEPTH);
		return 2;
	}
	make_names();

	/* A tracer's set-up at the first call is inside the timed part. */
	long long start = now_ns();
	workload->run(pairs);
	long long wall = now_ns() - start;
	printf("{\"wall_ns\":%lld,\"peak_kib\":%ld}\n", wall, peak_kib());
	return 0;
}
