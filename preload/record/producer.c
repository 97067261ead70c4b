#include "preload/record/producer.h"

#include "preload/record/thread_counters.h"
#include "runtime/fork.h"

#include <sys/prctl.h>
#include <unistd.h>

#if LOADED_LATE
/* With TLS descriptors, as on AArch64, the loader puts storage in its reserve unasked, but none so aligned.
 */
_Alignas(1024)
#endif
	THREAD_LOCAL struct this_thread this_thread;

static void record_os_name(struct producer *self)
{
	char name[sizeof(self->os_name)] = "";

	if (atomic_load(&self->ring.named_by_program) || prctl(PR_GET_NAME, name) ||
	    !strcmp(name, self->os_name))
		return;
	memcpy(self->os_name, name, sizeof(name));
	ring_append(&self->ring,
		    &(struct entry){.kind = RECORD_THREAD_NAME, .name = name, .name_bytes = strlen(name)}, 0,
		    0);
}

void producer_record_last_name(void)
{
	struct producer *self = thread_own_producer();

	if (!self || !capture_get() || capture_facts.pid != getpid() || thread_is_busy())
		return;
	thread_set_busy(true);
	if (!self->unrecorded.active)
		record_os_name(self);
	thread_set_busy(false);
}

static void thread_ends(void *value)
{
	struct producer *self = value;
	KEEP_ERRNO();

	if (atomic_load(&epoch_page.state) != CAPTURE_ON || self->capture->generation != fork_generation() ||
	    thread_is_busy())
		return;
	thread_set_busy(true);
	/* Until we were busy, nothing kept the program from ending it. */
	if (!LOADED_LATE || capture_get() == self->capture) {
		if (!self->unrecorded.active)
			record_os_name(self);
		window_thread_ends(&self->capture->window, self->ring.state.tid);
		ring_announce_exit(&self->ring);
	}
	thread_set_busy(false);
}

void producer_forget_epochs(struct producer *self)
{
	for (size_t i = 0; i < CHANNEL_LIMIT; i++)
		self->channels[i].epoch = self->channels[i].paused_epoch = EPOCH_NONE;
}

struct producer *producer_get(struct capture *capture)
{
	static _Atomic uint32_t exit_key;
	bool measured = capture_settings()->categories & CATEGORIES_OF_THREADS;
	struct producer *earlier = this_thread.producer;
	struct producer *self;

	if (earlier && earlier->capture == capture)
		return earlier;
	/* Anew, since a signal handler may have forked after the caller did so. */
	thread_set_busy(true);
	self = (struct producer *)ring_attach(&capture->ring_set,
					      sizeof(*self) + (measured ? sizeof(*self->counters) : 0));
	if (!self)
		return NULL;
	self->capture = capture;
	self->counters = measured ? (struct thread_counters *)(self + 1) : NULL;
	for (size_t i = 0; i < CHANNEL_LIMIT; i++)
		self->channels[i] = (struct channel_state){.tag = i << 8, .least_plain_tag = ONE_DEEPER};
	producer_forget_epochs(self);
	this_thread.producer = self;
	call_at_thread_end(&exit_key, thread_ends, self);
	/* Pairs with is_out_of_reach() in retire.c. */
	if (LOADED_LATE && earlier)
		atomic_store(&earlier->ring.abandoned, true);
	record_os_name(self);
	return self;
}
