/* What the program's threads do to a collector: see runtime/collection.h. */
#include "collector/collector.h"
#include "runtime/identity.h"
#include "runtime/own_thread.h"
#include "runtime/say.h"

#include <sched.h>

int collection_open(struct capture *capture, const struct capture_facts *facts, const char *directory,
		    const char *name, struct clock_triple first)
{
	struct collector *collector = memory_map(sizeof(*collector));
	int error;

	if (!collector)
		return -ENOMEM;
	/* Before any file is open, so that the child of a fork meanwhile can close it. */
	capture->ring_set.collector = collector;
	collector->facts = collector->file.facts = facts;
	collector->page = capture->pool.page;
	collector->ring_set = &capture->ring_set;
	collector->window = &capture->window;
	collector->clock.older = collector->next_older = first;
	encoder_init(&collector->encoder, collector->page->channels);
	drain_publish_clock(collector);
	error = notes_add_process(&collector->file, &capture->pool)
			?: trace_file_create(&collector->file, collector->page, &collector->encoder);
	if (error)
		return error;
	flight_start(&collector->flight, &collector->file, &capture->ring_set.progress, directory, name);
	trigger_start(&collector->trigger, &collector->flight, &collector->encoder);
	collector->rings = process_counters_start(&collector->counters, facts, &capture->ring_set);
	modules_note_new(&collector->modules, &collector->file);
	drain_publish_clock(collector);
	return 0;
}

void collection_close(struct collector *collector)
{
	const struct pool *pool = collector->ring_set->pool;

	atomic_store(&collector->close_wanted, true);
	/* The collector thread does the writing, so that a write that blocks cannot hold up the exit. */
	while (!atomic_load(&collector->closed)) {
		if (!collection_try_wake(collector)) {
			collection_drain_here(collector, DRAIN_FINAL);
			return;
		}
		if (ring_set_await(collector->ring_set, &collector->closed, 0)) {
			say_fault("writing %s is stuck; the last events stay in %s",
				  collector->file.held.path,
				  pool->error ? "memory and are lost" : pool->file.path);
			return;
		}
	}
}

void collection_start_thread(struct collector *collector)
{
	struct undisturbed saved;

	if (atomic_load(&collector->thread_state) != THREAD_ABSENT || atomic_load(&collector->close_wanted) ||
	    identity_is_vfork_child() ||
	    !atomic_compare_exchange_strong(&collector->thread_state, &(uint32_t){THREAD_ABSENT},
					    THREAD_RUNNING))
		return;
	/* It inherits a full mask, so the program's signals go to the program's threads. */
	undisturbed_begin(&saved);
	collector->program_mask = saved.mask;
	if (own_thread_start(collector_main, collector))
		atomic_store(&collector->thread_state, THREAD_FORBIDDEN);
	undisturbed_end(&saved);
}

bool collection_has_thread(const struct collector *collector)
{
	return atomic_load(&collector->thread_state) == THREAD_RUNNING;
}

bool collection_try_wake(struct collector *collector)
{
	if (!collection_has_thread(collector))
		return false;
	atomic_store_explicit(&collector->waker_cpu, sched_getcpu(), memory_order_relaxed);
	/* Pairs with sleep_until() in thread.c: either it sees the request, or we see it asleep. */
	if (atomic_exchange(&collector->page->wake, WAKE_PENDING) == WAKE_SLEEPING)
		futex_wake_all(&collector->page->wake);
	return true;
}

pthread_mutex_t *collection_fork_lock(struct collector *collector)
{
	return &collector->modules.lock;
}

void collection_close_files(struct collector *collector)
{
	held_close(&collector->file.held);
	held_close(&collector->flight.circle);
	held_close(&collector->counters.memory);
	held_close(&collector->counters.frequency);
}
