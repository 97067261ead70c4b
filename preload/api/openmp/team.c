#include "preload/api/openmp/team.h"

#include "preload/record/pause.h"
#include "runtime/say.h"

enum {
	REGIONS_MAX = 4096,
	TASKS_AT_ONCE = 1024,
	INDEX_BITS = 16 /* of the id of a worker's last wait */
};

#define LOOSE_TASK_ID ((uint64_t)1 << 63)

THREAD_LOCAL struct seat seat;

static THREAD_LOCAL struct {
	uint64_t last_task;
	uint32_t last_place; /* among the regions: most likely free again, and in this core's cache */
} own;

static _Atomic(void *) regions;
static _Atomic uint64_t regions_opened;
static _Atomic uint64_t tasks_numbered;

bool region_has_opened(void)
{
	return SHARED(regions_opened);
}

static struct region *region_claim(uint64_t number)
{
	/* Pairs with memory_map_once(). */
	struct region *places = atomic_load_explicit(&regions, memory_order_acquire)
					?: memory_map_once(&regions, REGIONS_MAX * sizeof(*places));

	for (uint32_t tried = 0; places && tried < REGIONS_MAX; tried++) {
		uint32_t place = (own.last_place + tried) % REGIONS_MAX;

		/* Pairs with the store in region_close(): the last owner has done with it. */
		if (!SHARED(places[place].number) &&
		    atomic_compare_exchange_strong(&places[place].number, &(uint64_t){0}, number)) {
			own.last_place = place;
			return &places[place];
		}
	}
	return NULL;
}

static ALWAYS_INLINE struct libtrace_link_end region_link_end(uint32_t type, uint32_t role)
{
	return link_end(type, role, (uintptr_t)SHARED(seat.region->site), seat.number);
}

void region_pass_over(void)
{
	seat.unrecorded++;
}

struct region *region_open(const void *site)
{
	uint64_t number = atomic_fetch_add_explicit(&regions_opened, 1, memory_order_relaxed) + 1;
	struct region *region = region_claim(number);
	struct entry push = openmp_entry(RECORD_PUSH, site, "parallel");
	struct libtrace_link_end fork =
		link_end(LIBTRACE_LINK_FORK, LIBTRACE_LINK_CAUSE, (uintptr_t)site, number);

	if (!region) {
		KEEP_ERRNO();

		say_once("no room for more than %d OpenMP regions at once; the rest are dropped and counted",
			 REGIONS_MAX);
		capture_count_dropped(2);
		region_pass_over();
		return NULL;
	}
	SHARE(region->site, site);
	SHARE(region->late_tasks, 0);
	region->outer = seat;
	seat = (struct seat){.region = region, .number = number};
	event_record_with_links(&push, &fork, 1);
	return region;
}

static ALWAYS_INLINE void record_last_wait(unsigned kind, const void *site, const char *name, uint32_t index)
{
	struct entry entry = openmp_entry(kind, site, name);

	entry.values[0] = seat.number << INDEX_BITS | index;
	if (kind == RECORD_STOP && paused_starts_wait())
		event_record_copy(&entry);
	else
		event_record_inline(&entry);
}

static void last_wait_start(void)
{
	record_last_wait(RECORD_START, SHARED(seat.region->site), "barrier", seat.index);
}

static void last_wait_stop(uint32_t index)
{
	record_last_wait(RECORD_STOP, NULL, "", index);
}

static void last_barrier_end(void)
{
	struct entry pop = openmp_entry(RECORD_POP, NULL, "");
	struct libtrace_link_end join = region_link_end(LIBTRACE_LINK_JOIN, LIBTRACE_LINK_EFFECT);

	join.order = seat.threads + SHARED(seat.region->late_tasks);
	event_record_with_links(&pop, &join, 1);
	for (uint32_t index = 1; index < seat.threads; index++)
		last_wait_stop(index);
}

void region_close(void)
{
	struct region *region = seat.region;
	struct arg threads = arg_unsigned("threads", seat.threads);

	if (seat.unrecorded || !region) {
		seat.unrecorded -= seat.unrecorded > 0;
		return;
	}
	part_end();
	if (seat.threads > 1)
		last_barrier_end();
	event_record_inline(&(struct entry){
		.kind = RECORD_POP_ARGS, .channel = CATEGORY_OMPT, .args = &threads, .arg_count = 1});
	seat = region->outer;
	/* Pairs with the exchange in region_claim(). */
	atomic_store_explicit(&region->number, 0, memory_order_release);
}

void part_begin(struct region *region, uint32_t index, uint32_t threads)
{
	const void *site = SHARED(region->site);
	uint64_t number = SHARED(region->number);
	const struct arg args[] = {arg_unsigned("thread", index), arg_unsigned("region", number)};
	struct entry push = openmp_entry(RECORD_PUSH, site, "");
	struct libtrace_link_end fork =
		link_end(LIBTRACE_LINK_FORK, LIBTRACE_LINK_EFFECT, (uintptr_t)site, number);

	seat = (struct seat){.region = region, .number = number, .index = index, .threads = threads};
	push.args = args;
	push.arg_count = COUNT_OF(args);
	if (index)
		event_record_with_links(&push, &fork, 1);
	else
		event_record_inline(&push);
}

/* Ends the innermost range, which the region's end has to wait for. */
static void end_with_join(void)
{
	struct entry pop = openmp_entry(RECORD_POP, NULL, "");
	struct libtrace_link_end join = region_link_end(LIBTRACE_LINK_JOIN, LIBTRACE_LINK_CAUSE);

	event_record_with_links(&pop, &join, 1);
}

void part_end(void)
{
	if (seat.part_is_over || !seat.threads)
		return;
	seat.part_is_over = true;
	if (seat.threads == 1)
		return wait_end();
	end_with_join();
	if (seat.index)
		last_wait_start();
	else
		wait_begin(SHARED(seat.region->site), "barrier");
}

void barrier_begin(const void *site)
{
	struct entry push = openmp_entry(RECORD_PUSH, site, "barrier");
	struct libtrace_link_end arrival =
		link_end(LIBTRACE_LINK_BARRIER, LIBTRACE_LINK_CAUSE, seat.number, ++seat.barriers);

	event_record_with_links(&push, &arrival, 1);
}

void barrier_end(void)
{
	struct entry pop = openmp_entry(RECORD_POP, NULL, "");
	struct libtrace_link_end release =
		link_end(LIBTRACE_LINK_BARRIER, LIBTRACE_LINK_EFFECT, seat.number, seat.barriers);

	release.order = seat.threads;
	event_record_with_links(&pop, &release, 1);
}

uint64_t task_create(const void *site)
{
	struct libtrace_link_end made = link_end(LIBTRACE_LINK_TASK, LIBTRACE_LINK_CAUSE, (uintptr_t)site, 0);

	/* Threads take numbers in batches, so that they do not meet at the counter. */
	if (own.last_task % TASKS_AT_ONCE == 0)
		own.last_task =
			atomic_fetch_add_explicit(&tasks_numbered, TASKS_AT_ONCE, memory_order_relaxed);
	made.number = ++own.last_task;
	links_record(CATEGORY_OMPT, &made, 1);
	return made.number;
}

/* A worker keeps its seat after the region has ended, and may since have joined one that we did not see. */
static bool is_in_last_barrier(void)
{
	return seat.part_is_over && !seat.tasks && seat.threads > 1 &&
	       SHARED(seat.region->number) == seat.number;
}

void task_begin(const void *site, uint64_t number)
{
	struct entry push = openmp_entry(RECORD_PUSH, site, "task");
	struct libtrace_link_end run =
		link_end(LIBTRACE_LINK_TASK, LIBTRACE_LINK_EFFECT, (uintptr_t)site, number);

	if (is_in_last_barrier()) {
		/* It lies in no part that could say whose work it is. */
		struct arg region = arg_unsigned("region", seat.number);

		if (seat.index)
			last_wait_stop(seat.index);
		push.args = &region;
		push.arg_count = 1;
		event_record_with_links(&push, &run, 1);
	} else {
		event_record_with_links(&push, &run, 1);
	}
	seat.tasks++;
}

void task_end(void)
{
	seat.tasks--;
	if (!is_in_last_barrier())
		return wait_end();
	atomic_fetch_add_explicit(&seat.region->late_tasks, 1, memory_order_relaxed);
	end_with_join();
	if (seat.index)
		last_wait_start();
}

void task_start_loose(const void *site, uint64_t number)
{
	struct entry start = openmp_entry(RECORD_START, site, "task");
	struct libtrace_link_end run =
		link_end(LIBTRACE_LINK_TASK, LIBTRACE_LINK_EFFECT, (uintptr_t)site, number);

	start.values[0] = LOOSE_TASK_ID | number;
	event_record(&start);
	links_record(CATEGORY_OMPT, &run, 1);
}

void task_stop_loose(uint64_t number)
{
	struct entry stop = openmp_entry(RECORD_STOP, NULL, "");

	stop.values[0] = LOOSE_TASK_ID | number;
	event_record(&stop);
}
