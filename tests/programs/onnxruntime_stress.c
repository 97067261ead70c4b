/* onnxruntime_stress THREADS ROUNDS: threads that share options, and make, run and release sessions. */
#include "onnxruntime_mock.h"

#include <pthread.h>
#include <stdlib.h>

static void *options;
static int rounds;

static void count(void *ended, void **outputs, size_t output_count, ort_status *status)
{
	(void)outputs, (void)output_count, (void)status;
	++*(int *)ended;
}

static void *work(void *unused)
{
	int ended = 0;

	for (int round = 0; round < rounds; round++) {
		const void *api = OrtGetApiBase()->get_api(1);
		void *session = ort_create(api, options);

		ort_run(api, session);
		ORT_CALL(api, RunAsync,
			 void *(void *, void *, void *, void *, size_t, void *, size_t, void *,
				ort_run_callback, void *))
		(session, NULL, NULL, NULL, 0, NULL, 0, NULL, count, &ended);
		ort_release(api, session);
	}
	if (ended != rounds)
		abort();
	return unused;
}

int main(int argc, char **argv)
{
	const void *api = OrtGetApiBase()->get_api(1);
	pthread_t threads[64];
	int thread_count;

	if (argc != 3)
		return 2;
	thread_count = (int)strtol(argv[1], NULL, 10);
	rounds = (int)strtol(argv[2], NULL, 10);
	ORT_CALL(api, CreateSessionOptions, void *(void **))(&options);
	for (int i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
