/* Two threads take turns, as a seed decides, to start and stop COUNT ranges that all have one id. */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

uint64_t roctxRangeStartA(const char *name);
void roctxRangeStop(uint64_t id);
void roctxMarkA(const char *name);

static sem_t turns[2];
static long calls_left;
static unsigned seed;

static void *take_turns(void *turn)
{
	for (uint64_t id = 7; !sem_wait(turn) && calls_left > 0;) {
		char name[24];

		snprintf(name, sizeof(name), "%ld", (calls_left + 1) / 2);
		if (calls_left-- % 2) {
			roctxMarkA(name);
			roctxRangeStop(id);
		} else if (roctxRangeStartA(name) != id) {
			abort();
		}
		sem_post(&turns[rand_r(&seed) % 2]);
	}
	sem_post(&turns[turn == turns]);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 3)
		return 2;
	calls_left = 2 * strtol(argv[1], NULL, 10);
	seed = (unsigned)strtol(argv[2], NULL, 10);
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	pthread_create(&other, NULL, take_turns, &turns[1]);
	take_turns(&turns[0]);
	return pthread_join(other, NULL);
}
