#include "analysis/model/pass.h"

#include "analysis/model/names.h"
#include "analysis/reader/for_model.h"
#include "analysis/util/message.h"

#include <sched.h>
#include <string.h>

enum {
	WORKERS_MAX = 64
};

struct reading {
	const struct pass *pass;
	void *whole;
};

static size_t worker_count(void)
{
	cpu_set_t cpus;
	size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);

	return count < WORKERS_MAX ? count : WORKERS_MAX;
}

static void *begin_share(void *context)
{
	const struct reading *reading = context;
	void *share;

	if (!reading->pass->share.bytes)
		return reading->whole;
	share = allocate(1, reading->pass->share.bytes);
	reading->pass->share.begin(share, reading->pass);
	return share;
}

static int end_share(void *share, void *context)
{
	const struct reading *reading = context;
	int result;

	if (share == reading->whole)
		return 0;
	result = reading->pass->share.merge(reading->whole, share);
	reading->pass->share.release(share);
	free(share);
	return result;
}

static int read_in_any_order(struct libtrace_reader *reader, struct reading *reading)
{
	size_t workers = worker_count();
	void *shares[WORKERS_MAX];
	int result;

	for (size_t i = 0; i < workers; i++)
		shares[i] = begin_share(reading);
	result = libtrace_read_parallel(reader, reading->pass->types, reading->pass->visit, shares, workers);
	for (size_t i = 0; i < workers; i++) {
		int merged = end_share(shares[i], reading);

		result = result ?: merged;
	}
	return result;
}

/* A process without a rank is a group by itself. */
static int64_t group_key(const struct libtrace_process *process, enum pass_order order)
{
	if (order == PASS_BY_RUN)
		return (int64_t)process->run;
	return order == PASS_BY_RANK && process->rank >= 0 ? process->rank : -1 - (int64_t)process->index;
}

static int read_by_group(struct libtrace_reader *reader, struct reading *reading)
{
	SCOPED size_t *of_process = allocate(libtrace_process_count(reader), sizeof(size_t));
	struct process_groups groups = {0, of_process, begin_share, end_share, reading};
	struct dictionary numbers = {.value_size = sizeof(size_t)}; /* counted from 1 */
	size_t workers = worker_count();

	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		int64_t key = group_key(libtrace_process_at(reader, i), reading->pass->order);
		size_t *number = dictionary_get(&numbers, &key, sizeof(key));

		*number = *number ?: ++groups.count;
		of_process[i] = *number - 1;
	}
	dictionary_free(&numbers);
	return reader_read_groups(reader, reading->pass->types, reading->pass->visit, &groups,
				  workers < groups.count ? workers : groups.count);
}

int pass_read(struct libtrace_reader *reader, const struct pass *pass, void *whole)
{
	struct reading reading = {pass, whole};
	int result = pass->order == PASS_IN_ORDER    ? libtrace_read(reader, pass->types, pass->visit, whole)
		     : pass->order == PASS_ANY_ORDER ? read_in_any_order(reader, &reading)
						     : read_by_group(reader, &reading);

	return result < 0 ? fail("%s", libtrace_error(reader)) : result;
}

int pass_in_order(struct libtrace_reader *reader, unsigned types, libtrace_handler visit, void *whole)
{
	return pass_read(reader, &(struct pass){.types = types, .order = PASS_IN_ORDER, .visit = visit},
			 whole);
}

/* Changes the pass so that it gets further than it did when it was stopped with `reason`. */
static int relax(struct libtrace_reader *reader, struct pass *pass, int reason)
{
	if (reason == PASS_TOO_MANY_NAMES)
		return naming_narrow(reader, pass);
	if (reason == PASS_TOO_MANY_COUNTERS && !pass->fold_counters)
		pass->fold_counters = true;
	else
		pass->order = PASS_IN_ORDER;
	return 0;
}

int pass_gather(struct libtrace_reader *reader, struct pass pass, void *whole)
{
	for (;;) {
		int result;

		pass.share.begin(memset(whole, 0, pass.share.bytes), &pass);
		result = pass_read(reader, &pass, whole);
		if (result <= 0 || (result = relax(reader, &pass, result)))
			return result;
		pass.share.release(whole);
	}
}
