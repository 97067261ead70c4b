/* `torch_stress THREADS ROUNDS`: each thread ends records in order, out of order, and for other threads. */
#include "torch_mock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
	THREADS_MAX = 64
};

static _Atomic(struct mock_record *) handed_over;
static pthread_barrier_t all_ended;

static struct mock_record *begin(const char *name, int scope)
{
	return torch_mock_begin(name, scope, 0, 0, NULL);
}

static void hand_over(struct mock_record *record)
{
	record = atomic_exchange(&handed_over, record);
	if (record)
		torch_mock_end(record);
}

static void *work(void *rounds)
{
	struct mock_record *thread = begin("thread", MOCK_SCOPE);

	for (long left = (long)rounds; left > 0; left--) {
		struct mock_record *request = begin("request", MOCK_SCOPE);
		struct mock_record *async = torch_mock_begin("async", MOCK_SCOPE, 1, 0, NULL);
		struct mock_record *later = begin("later", MOCK_SCOPE);

		hand_over(begin("handed over", left % 2 ? MOCK_SCOPE : MOCK_OPERATOR));
		torch_mock_end(torch_mock_begin("aten::bmm", MOCK_OPERATOR, 0, 1, &(int64_t){left % 4}));
		torch_mock_end(request);
		torch_mock_end(later);
		torch_mock_end(async);
	}
	hand_over(NULL);
	pthread_barrier_wait(&all_ended);
	torch_mock_end(thread);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t threads[THREADS_MAX];

	if (count < 1 || count > THREADS_MAX)
		return 2;
	pthread_barrier_init(&all_ended, NULL, (unsigned)count);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, (void *)strtol(argv[2], NULL, 10)))
			return 1;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
