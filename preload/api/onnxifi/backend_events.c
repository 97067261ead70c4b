#include "preload/api/onnxifi/backend_events.h"

#include "common/buffer.h"
#include "preload/api/onnxifi/backend_abi.h"
#include "preload/api/onnxifi/trace_list.h"
#include "runtime/capture.h"
#include "runtime/fork.h"
#include "runtime/say.h"

enum {
	LIST_LIMIT = 4096,
	FINGERPRINT_LIMIT = 251,
	PATIENCE_MS = 1000
};

struct backend_list {
	atomic_bool held; /* by an inference; for ever, if the backend may still write to `own` */
	/* The fork_generation() of who copies it. The program's release waits; see runtime/capture.h for the
	 * order. */
	_Atomic uint32_t copying;
	struct library *library;
	uintptr_t address;
	uint64_t begin_ns;
	_Atomic uint64_t end_ns; /* 0 until the inference is seen to be over */
	uint64_t capture_id;     /* a forked child inherits lists whose events belong in another trace */
	uint64_t inference;
	uint64_t graph_number;
	struct onnxifi_trace_list own;
};

struct list_table {
	/* Taken in rotation, so that a finished inference's entry lasts until the program releases its list.
	 */
	struct backend_list lists[LIST_LIMIT];
	/* The address of each of the program's lists that is yet to be copied. Who clears it makes the copy.
	 */
	_Atomic uintptr_t awaited[LIST_LIMIT];
};

static _Atomic(void *) mapped;
static _Atomic size_t lists_taken;
static _Atomic size_t awaited_count;
/* What was last copied from an address: a failed inference leaves the earlier events in a reused list. */
static _Atomic uint64_t fingerprints[FINGERPRINT_LIMIT];

/* While an inference is being submitted. It is still set afterwards if the backend threw. */
static THREAD_LOCAL struct backend_list *submitting;

/* NULL only before the first list is taken, if there is no memory. */
static struct list_table *table(void)
{
	return memory_map_once(&mapped, sizeof(struct list_table));
}

static _Atomic uintptr_t *awaited_at(const struct backend_list *list)
{
	return &table()->awaited[list - table()->lists];
}

static bool is_ours(const struct backend_list *list)
{
	return list->address == (uintptr_t)&list->own;
}

static _Atomic uint64_t *fingerprint_at(uintptr_t address)
{
	return &fingerprints[address / sizeof(uintptr_t) % FINGERPRINT_LIMIT];
}

/* Finding the object is too slow for each inference. */
static uint8_t cached_channel_of(const struct library *library)
{
	static _Atomic uint8_t channels[CHANNEL_LIMIT];
	_Atomic uint8_t *channel = &channels[library_channel(library)];

	if (!atomic_load(channel))
		atomic_store(channel, library_channel_at((const void *)REAL(library, onnxSetIOAndRunGraph),
							 CATEGORY_ONNXIFI_BACKEND));
	return atomic_load(channel);
}

static void record_list(struct backend_list *list)
{
	uint64_t end_ns = atomic_load(&list->end_ns);
	const struct list_origin origin = {list->address, list->begin_ns, end_ns ? end_ns : monotonic_ns(),
					   capture_settings()->trace_layout,
					   backend_is_recent(list->library)};
	struct list_copy copy;

	if (trace_list_try_copy(&origin, is_ours(list) ? 0 : atomic_load(fingerprint_at(list->address)),
				&copy)) {
		if (!is_ours(list))
			atomic_store(fingerprint_at(list->address), copy.fingerprint);
		trace_spans_record(&copy, cached_channel_of(list->library), list->inference,
				   list->graph_number);
		trace_list_free(&copy);
	} else if (copy.problem) {
		say_once(
			"backend events are not recorded: %s; LIBTRACE_ONNXIFI_ABI=t0, t1 or t2 sets the layout",
			copy.problem);
	}
}

static void stop_awaiting(struct backend_list *list, uintptr_t address)
{
	if (address && atomic_compare_exchange_strong(awaited_at(list), &address, 0))
		atomic_fetch_sub(&awaited_count, 1);
}

static void copy_once(struct backend_list *list, uintptr_t address, bool wanted)
{
	uint32_t generation = fork_generation();

	/* Counted, not timed, so that a stop of the process does not end the wait. */
	for (int left = PATIENCE_MS; left && atomic_exchange(&list->copying, generation) == generation;
	     left--)
		futex_wait_until(&list->copying, generation, monotonic_ns() + NS_PER_MS);
	if (wanted && atomic_load(awaited_at(list)) == address && list->capture_id == capture_id())
		record_list(list);
	stop_awaiting(list, address);
	atomic_store(&list->copying, 0);
}

/* Copies the program's list before it is lost. Its contents belong to the newest inference that had it. */
static void settle(uintptr_t address)
{
	size_t taken = atomic_load(&lists_taken);
	bool newest = true;

	for (size_t age = 1; age <= taken && age <= LIST_LIMIT && atomic_load(&awaited_count); age++) {
		size_t index = (taken - age) % LIST_LIMIT;

		if (atomic_load(&table()->awaited[index]) == address) {
			copy_once(&table()->lists[index], address, newest);
			newest = false;
		}
	}
}

static struct backend_list *take_list(struct library *library)
{
	for (size_t tries = 0; tries < LIST_LIMIT; tries++) {
		struct backend_list *list = &table()->lists[atomic_fetch_add(&lists_taken, 1) % LIST_LIMIT];

		if (atomic_exchange(&list->held, true))
			continue;
		stop_awaiting(list, list->address);
		list->library = library;
		list->begin_ns = monotonic_ns();
		atomic_store(&list->end_ns, 0);
		return list;
	}
	return NULL;
}

static bool may_supply(const struct library *library)
{
	if (backend_release_function(library) &&
	    (capture_settings()->trace_layout || backend_is_recent(library)))
		return true;
	say_once("LIBTRACE_BACKEND_EVENTS has no effect: %s",
		 backend_release_function(library)
			 ? "nothing shows the layout of the backend's events; set LIBTRACE_ONNXIFI_ABI"
			 : "the backend has no onnxReleaseTraceEvents");
	return false;
}

static struct backend_list *follow(struct library *library, uintptr_t *list_slot)
{
	bool takes_list = backend_release_function(library);
	struct backend_list *list;

	if (!*list_slot && !may_supply(library))
		return NULL;
	if (!table()) {
		say_fault("no memory to follow a backend's lists; its events are not recorded");
		capture_count_dropped(1);
		return NULL;
	}
	if (*list_slot && takes_list)
		settle(*list_slot);
	if (!(list = take_list(library))) {
		if (takes_list)
			say_once(
				"%d runs are not known to be over; further runs' backend events are not recorded",
				LIST_LIMIT);
		return NULL;
	}
	if (!*list_slot) {
		list->own = (struct onnxifi_trace_list){0};
		*list_slot = (uintptr_t)&list->own;
	}
	list->address = *list_slot;
	return list;
}

struct backend_list *backend_events_prepare(struct library *library, uintptr_t *list_slot)
{
	if ((!*list_slot && !capture_settings()->backend_events) ||
	    !capture_records(CATEGORY_ONNXIFI_BACKEND))
		return NULL;
	KEEP_ERRNO();
	/* A submission that threw is taken for refused. */
	backend_events_submitted(submitting, false, 0, 0);
	return submitting = follow(library, list_slot);
}

void backend_events_submitted(struct backend_list *list, bool accepted, uint64_t inference,
			      uint64_t graph_number)
{
	if (!list)
		return;
	submitting = NULL;
	list->capture_id = capture_id();
	list->inference = inference;
	list->graph_number = graph_number;
	if (!accepted) {
		atomic_store(&list->held, false);
	} else if (!is_ours(list)) {
		atomic_fetch_add(&awaited_count, 1);
		atomic_store(awaited_at(list), list->address);
	}
}

static bool has_fired(const struct library *library, onnxifi_handle event)
{
	function query = backend_function(library, CALL_onnxGetEventState);
	int32_t state = 0;

	return event && query && ((onnxGetEventState_function *)query)(event, &state) == ONNXIFI_SUCCESS &&
	       state == ONNXIFI_EVENT_SIGNALLED;
}

static void finish_ours(struct backend_list *list, bool fired, onnxifi_handle event)
{
	/* The backend may write to it at any later time, so it is never used again. */
	if (!fired && !has_fired(list->library, event))
		return;
	record_list(list);
	((onnxReleaseTraceEvents_function *)backend_release_function(list->library))(list->address);
	atomic_store(&list->held, false);
}

/* Without evidence that the call had a seventh parameter, only a release shows that the address is a list. */
static void finish_programs(struct backend_list *list, bool fired)
{
	if (fired)
		atomic_store(&list->end_ns, monotonic_ns());
	if (fired && backend_release_function(list->library))
		copy_once(list, list->address, true);
	atomic_store(&list->held, false);
}

void backend_events_finish(struct backend_list *list, bool fired, onnxifi_handle event)
{
	if (!list)
		return;
	KEEP_ERRNO();
	if (is_ours(list))
		finish_ours(list, fired, event);
	else
		finish_programs(list, fired);
}

void backend_events_before_release(uintptr_t address)
{
	KEEP_ERRNO();

	if (address) {
		settle(address);
		atomic_store(fingerprint_at(address), 0);
	}
}
