#include "preload/record/producer.h"

#include "preload/record/thread_counters.h"

#include <sys/prctl.h>

__thread struct this_thread this_thread __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;
static bool has_exit_key;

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

static void thread_ends(void *value)
{
	struct producer *self = value;
	KEEP_ERRNO();

	if (atomic_load(&epoch_page.state) != CAPTURE_ON || self->capture_id != capture_id() ||
	    thread_is_busy())
		return;
	thread_set_busy(true);
	if (!self->unrecorded.active)
		record_os_name(self);
	ring_announce_exit(&self->ring);
	thread_set_busy(false);
}

static void create_exit_key(void)
{
	has_exit_key = !pthread_key_create(&exit_key, thread_ends);
}

void producer_forget_epochs(struct producer *self)
{
	for (size_t i = 0; i < CHANNEL_LIMIT; i++)
		self->channels[i].epoch = self->channels[i].paused_epoch = EPOCH_NONE;
}

struct producer *producer_get(struct capture *capture)
{
	static pthread_once_t key_once = PTHREAD_ONCE_INIT;
	bool measured = capture_settings()->categories & CATEGORIES_OF_THREADS;
	struct producer *self = this_thread.producer;

	if (self && self->capture_id == capture_id())
		return self;
	self = (struct producer *)ring_attach(&capture->ring_set,
					      sizeof(*self) + (measured ? sizeof(*self->counters) : 0));
	if (!self)
		return NULL;
	self->capture = capture;
	self->capture_id = capture_id();
	self->counters = measured ? (struct thread_counters *)(self + 1) : NULL;
	for (size_t i = 0; i < CHANNEL_LIMIT; i++)
		self->channels[i] = (struct channel_state){.tag = i << 8, .least_plain_tag = ONE_DEEPER};
	producer_forget_epochs(self);
	this_thread.producer = self;
	pthread_once(&key_once, create_exit_key);
	if (has_exit_key)
		pthread_setspecific(exit_key, self);
	record_os_name(self);
	return self;
}
