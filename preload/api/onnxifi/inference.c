#include "preload/api/onnxifi/inference.h"

#include "preload/api/onnxifi/loaded_graphs.h"
#include "preload/hook/handle_table.h"
#include "preload/record/event.h"

enum {
	BUCKETS = 4096,
	/* Asking the backend whether a wait will block would be a call that the program did not make. */
	BLOCKED_NS = 20000
};

struct inference {
	uint64_t number;
	uint64_t capture_id; /* a forked child inherits inferences that began in another trace */
	struct backend_list *list;
};

static _Atomic(void *) ways[HANDLE_WAYS];
static const struct handle_table in_flight = {BUCKETS, sizeof(struct inference), ways};
static _Atomic uint64_t inferences_submitted;

static void record_start(const struct submission *submission, uint64_t inference, uint64_t graph)
{
	const struct arg args[] = {arg_unsigned("run", inference), arg_pointer("graph", submission->graph),
				   arg_unsigned("graph_number", graph),
				   arg_string("inputs", submission->inputs)};
	struct entry entry = entry_named(RECORD_START, library_channel(submission->library), submission->site,
					 "inference");

	entry.values[0] = inference;
	entry.values[1] = submission->tick;
	entry.args = args;
	entry.arg_count = COUNT_OF(args);
	event_record(&entry);
}

static void record_stop(const struct library *library, uint64_t inference, unsigned flags,
			const struct arg *args, size_t count)
{
	event_record(&(struct entry){.kind = RECORD_STOP | flags,
				     .channel = library_channel(library),
				     .values = {inference},
				     .args = args,
				     .arg_count = count});
}

static void end_refused(const struct submission *submission, uint64_t inference)
{
	const struct arg args[] = {arg_signed("status", submission->status), arg_bool("upper_bound", false),
				   arg_bool("submitted", false)};

	record_stop(submission->library, inference, 0, args, COUNT_OF(args));
}

/* `event` is 0 if the backend must not be asked about it. */
static void end_unseen(const struct library *library, const struct inference *inference, onnxifi_handle event)
{
	const struct arg seen = arg_bool("seen", false);

	record_stop(library, inference->number, RECORD_CUT, &seen, 1);
	backend_events_finish(inference->list, false, event);
}

/* Of all the threads that ask for one inference, one gets it. */
static bool try_take(const struct library *library, onnxifi_handle event, struct inference *inference)
{
	struct inference *slot = handle_claim(&in_flight, handle_key(library, event));

	if (!slot)
		return false;
	*inference = *slot;
	handle_free(slot);
	return inference->capture_id == capture_id();
}

/* Ends the inference in flight, if any, whose event has been seen to fire. */
static void end_seen(const struct library *library, onnxifi_handle event, int32_t status, bool upper_bound)
{
	const struct arg args[] = {arg_signed("status", status), arg_bool("upper_bound", upper_bound)};
	struct inference inference;

	if (!try_take(library, event, &inference))
		return;
	record_stop(library, inference.number, 0, args, COUNT_OF(args));
	/* A backend that has lost its device fails the wait whether or not the event has fired. */
	backend_events_finish(inference.list, status != ONNXIFI_BACKEND_UNAVAILABLE, event);
}

static int follow(const struct library *library, onnxifi_handle event, const struct inference *inference)
{
	uint64_t key = handle_key(library, event);
	struct inference displaced;
	struct inference *slot;

	if (try_take(library, event, &displaced))
		end_unseen(library, &displaced, 0);
	slot = handle_reserve(&in_flight, key);
	if (!slot)
		return -ENOSPC;
	*slot = *inference;
	handle_publish(slot, key);
	return 0;
}

void inference_submitted(const struct submission *submission)
{
	const struct inference inference = {atomic_fetch_add(&inferences_submitted, 1) + 1, capture_id(),
					    submission->list};
	uint64_t graph = graph_number(submission->library, submission->graph);
	bool accepted = onnxifi_succeeded(submission->status);

	backend_events_submitted(inference.list, accepted, inference.number, graph);
	if (submission->fence && follow(submission->library, submission->fence->event, &inference)) {
		/* Its start and its stop. */
		if (capture_records(CATEGORY_ONNXIFI))
			capture_count_dropped(2);
		backend_events_finish(inference.list, false, 0);
		return;
	}
	record_start(submission, inference.number, graph);
	if (!accepted)
		end_refused(submission, inference.number);
	else if (!submission->fence)
		end_unseen(submission->library, &inference, 0);
}

uint64_t inference_wait_begins(const struct library *library, onnxifi_handle event)
{
	return handle_find(&in_flight, handle_key(library, event)) ? monotonic_ns() : 0;
}

void inference_waited(struct library *library, onnxifi_handle event, int32_t status, uint64_t began_ns)
{
	end_seen(library, event, status, monotonic_ns() - began_ns < BLOCKED_NS);
}

void inference_polled(struct library *library, onnxifi_handle event)
{
	end_seen(library, event, ONNXIFI_SUCCESS, true);
}

void inference_event_releasing(struct library *library, onnxifi_handle event)
{
	struct inference inference;

	if (try_take(library, event, &inference))
		end_unseen(library, &inference, event);
}
