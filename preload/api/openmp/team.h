/*
 * What both ways into OpenMP record of regions, barriers and tasks, on the threads of the team.
 *
 *	opener	|--------------------- parallel ---------------------|
 *		  |------- its part -------|-------- barrier -------|
 *	worker	     |-- its part --|- barrier -|- task -|- barrier -|
 *
 * A worker never learns that its region has ended: it sleeps in the last barrier until the next one begins.
 * So its part ends where it reaches that barrier, and its wait there is an async range, which it starts and
 * the opener stops. A task that it runs meanwhile interrupts the wait.
 */
#pragma once

#include "abi/gomp.h"
#include "preload/record/links.h"

/* A thread's place in its innermost region. */
struct seat {
	struct region *region; /* NULL outside any */
	uint64_t number;       /* of the region */
	uint32_t index;
	uint32_t threads;
	uint32_t barriers;   /* that it has entered */
	uint32_t tasks;      /* that it is running, one within another */
	uint32_t unrecorded; /* regions that it has opened, one within another, which are not recorded */
	bool part_is_over;
};

/*
 * The runtime orders the opener's accesses and the workers'. What they share is atomic only because
 * ThreadSanitizer cannot see that.
 */
struct region {
	/* These four are gomp.c's. GOMP_parallel_reductions() reads the first word of what it is handed. */
	_Alignas(CACHE_LINE_BYTES) _Atomic(void *) reductions;
	_Atomic(gomp_body) body;
	_Atomic(void *) data;
	_Atomic(const struct runtime *) runtime;
	_Atomic(const void *) site;
	_Atomic uint64_t number;     /* 0 while its place is free */
	_Atomic uint32_t late_tasks; /* that ran in the last barrier */
	struct seat outer;           /* the opener's, to be put back */
};

#define SHARED(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SHARE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

extern THREAD_LOCAL struct seat seat __attribute__((visibility("hidden")));

/* Until then nothing is recorded, so that a program without regions leaves no trace. */
bool region_has_opened(void);
/* NULL if it cannot be recorded. Either way, and after region_pass_over() too, region_close() follows. */
struct region *region_open(const void *site);
void region_pass_over(void);
void region_close(void);

void part_begin(struct region *region, uint32_t index, uint32_t threads);
/* The thread has reached its region's last barrier. */
void part_end(void);

static inline bool part_has_company(void)
{
	return seat.threads > 1 && !seat.part_is_over && !seat.unrecorded;
}

/* Only for a part that has company. */
void barrier_begin(const void *site);
void barrier_end(void);

static ALWAYS_INLINE struct entry openmp_entry(unsigned kind, const void *site, const char *name)
{
	return (struct entry){.kind = kind,
			      .channel = CATEGORY_OMPT,
			      .site = site,
			      .name = name,
			      .name_bytes = strlen(name)};
}

static inline void wait_begin(const void *site, const char *name)
{
	event_push(CATEGORY_OMPT, site, name);
}

static inline void wait_end(void)
{
	if (!event_try_pop(CATEGORY_OMPT))
		event_pop_at(CATEGORY_OMPT, NULL);
}

enum {
	TASK_NUMBER_BITS = 48
};

/* Returns the task's number. Only in a region. */
uint64_t task_create(const void *site);
void task_begin(const void *site, uint64_t number);
void task_end(void);
/* For a task that another thread may be told has ended. It is an async range, and interrupts no wait. */
void task_start_loose(const void *site, uint64_t number);
void task_stop_loose(uint64_t number);
