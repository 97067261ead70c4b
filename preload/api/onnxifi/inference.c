#include "preload/api/onnxifi/inference.h"

#include "preload/api/onnxifi/handle_table.h"
#include "preload/api/onnxifi/loaded_graphs.h"
#include "preload/record/event.h"
#include "runtime/capture.h"
#include "runtime/system.h"

enum {
	BUCKETS = 8192,
	/* Asking the backend whether a wait will block would be a call that the program did not make. */
	BLOCKED_NS = 20000
};

struct run {
	uint64_t number;
	uint64_t capture_id; /* a forked child inherits runs that began in another trace */
	struct backend_list *list;
};

static _Atomic uint8_t ways_used[BUCKETS];
static _Atomic uint64_t keys[BUCKETS * HANDLE_WAYS];
static struct run runs[BUCKETS * HANDLE_WAYS];
static const struct handle_table in_flight = {BUCKETS, ways_used, keys};
static _Atomic uint64_t runs_submitted;

static void record_start(const struct submission *submission, uint64_t run, uint64_t graph)
{
	const struct arg args[] = {arg_unsigned("run", run), arg_pointer("graph", submission->graph),
				   arg_unsigned("graph_number", graph),
				   arg_string("inputs", submission->inputs)};
	struct entry entry = entry_named(RECORD_START, library_channel(submission->library), submission->site,
					 "inference");

	entry.values[0] = run;
	entry.values[1] = submission->tick;
	entry.args = args;
	entry.arg_count = COUNT_OF(args);
	event_record(&entry);
}

static void record_stop(const struct library *library, uint64_t run, unsigned flags, const struct arg *args,
			size_t count)
{
	event_record(&(struct entry){.kind = RECORD_STOP | flags,
				     .channel = library_channel(library),
				     .values = {run},
				     .args = args,
				     .arg_count = count});
}

static void end_refused(const struct submission *submission, uint64_t run)
{
	const struct arg args[] = {arg_signed("status", submission->status), arg_bool("upper_bound", false),
				   arg_bool("submitted", false)};

	record_stop(submission->library, run, 0, args, COUNT_OF(args));
}

/* `event` is 0 if the backend must not be asked about it. */
static void end_unseen(const struct library *library, const struct run *run, onnxifi_handle event)
{
	const struct arg seen = arg_bool("seen", false);

	record_stop(library, run->number, RECORD_CUT, &seen, 1);
	backend_events_finish(run->list, false, event);
}

/* Of all the threads that ask for one run, one gets it. */
static bool take(const struct library *library, onnxifi_handle event, struct run *run)
{
	int slot = handle_claim(&in_flight, handle_key(library, event));

	if (slot == NO_SLOT)
		return false;
	*run = runs[slot];
	handle_free(&in_flight, slot);
	return run->capture_id == capture_id();
}

static void end_seen(const struct library *library, const struct run *run, onnxifi_handle event,
		     int32_t status, bool upper_bound)
{
	const struct arg args[] = {arg_signed("status", status), arg_bool("upper_bound", upper_bound)};

	record_stop(library, run->number, 0, args, COUNT_OF(args));
	/* A backend that has lost its device fails the wait whether or not the event has fired. */
	backend_events_finish(run->list, status != ONNXIFI_BACKEND_UNAVAILABLE, event);
}

/* False if the table has no room. */
static bool follow(const struct library *library, onnxifi_handle event, const struct run *run)
{
	uint64_t key = handle_key(library, event);
	struct run displaced;
	int slot;

	if (take(library, event, &displaced))
		end_unseen(library, &displaced, 0);
	slot = handle_reserve(&in_flight, key);
	if (slot == NO_SLOT)
		return false;
	runs[slot] = *run;
	handle_publish(&in_flight, slot, key);
	return true;
}

static void drop(const struct run *run)
{
	if (capture_records(CATEGORY_ONNXIFI))
		capture_count_dropped(2);
	backend_events_finish(run->list, false, 0);
}

uint64_t inference_tick(void)
{
	return capture_ticks();
}

void inference_submitted(const struct submission *submission)
{
	const struct run run = {atomic_fetch_add(&runs_submitted, 1) + 1, capture_id(), submission->list};
	uint64_t graph = graph_number(submission->library, submission->graph);

	backend_events_submitted(run.list, submission->accepted, run.number, graph);
	if (submission->fence && !follow(submission->library, submission->fence->event, &run)) {
		drop(&run);
		return;
	}
	record_start(submission, run.number, graph);
	if (!submission->accepted)
		end_refused(submission, run.number);
	else if (!submission->fence)
		end_unseen(submission->library, &run, 0);
}

uint64_t inference_wait_begins(const struct library *library, onnxifi_handle event)
{
	return handle_find(&in_flight, handle_key(library, event)) == NO_SLOT ? 0 : monotonic_ns();
}

void inference_waited(struct library *library, onnxifi_handle event, int32_t status, uint64_t began_ns)
{
	bool blocked = monotonic_ns() - began_ns >= BLOCKED_NS;
	struct run run;

	if (take(library, event, &run))
		end_seen(library, &run, event, status, !blocked);
}

void inference_polled(struct library *library, onnxifi_handle event)
{
	struct run run;

	if (take(library, event, &run))
		end_seen(library, &run, event, ONNXIFI_SUCCESS, true);
}

void inference_event_releasing(struct library *library, onnxifi_handle event)
{
	struct run run;

	if (take(library, event, &run))
		end_unseen(library, &run, event);
}
