#include "analysis/model/gaps.h"

#include "analysis/model/ending.h"
#include "analysis/model/events.h"
#include "analysis/model/rank_set.h"
#include "analysis/reader/for_model.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"
#include "common/parse.h"
#include "libtrace/batch.h"

#include <math.h>
#include <string.h>

/* clang-format off */
const struct gap_description gap_kinds[GAP_KINDS] = {
	[GAP_FAILED_COMMAND] = {"failed_command", GAP_BREAKS, false,
		"record a run that succeeds", NULL, NULL},
	[GAP_RUNNING] = {"running", GAP_BREAKS, false, "wait until it has ended, or read the capture on its host", NULL, NULL},
	[GAP_WRITE_FAILED] = {"write_failed", GAP_BREAKS, true,
		"record with a larger --max-size, on a disk with room", NULL, NULL},
	[GAP_DROPPED] = {"dropped", GAP_BREAKS, true, "record with --on-full wait, or a larger --buffer",
		"Dropped records", "counts and totals are too low"},
	[GAP_DAMAGED] = {"damaged", GAP_BREAKS, true, "copy the traces again, or record anew",
		"Damaged chunks or files", "their events are missing"},
	[GAP_MISSING_RINGS] = {"missing_rings", GAP_BREAKS, true,
		"keep the .ring files with the traces, or use `tracectl record`, which folds them in",
		"Missing rings", "the last events of these processes may be missing"},
	[GAP_EMPTY] = {"empty", GAP_BREAKS, false,
		"see that recording starts, and that the program's categories are on", NULL, NULL},
	[GAP_CRASHED] = {"crashed", GAP_BREAKS, false, "`tracectl record` stores one", NULL, NULL},
	[GAP_DIED_IN_RANGE] = {"died_in_range", GAP_PARTIAL, false,
		"find what ended it, and record a run in which it ends its ranges", NULL, NULL},
	[GAP_MISSING_CIRCLE] = {"missing_circle", GAP_PARTIAL, true,
		"keep the .flight files with the traces", NULL, NULL},
	[GAP_MISSING_RANKS] = {"missing_ranks", GAP_PARTIAL, true,
		"gather the traces of all ranks, or choose some with --rank",
		"Missing ranks", NULL},
	[GAP_OVERWRITTEN] = {"overwritten", GAP_PARTIAL, true,
		"record without --mode flight and --trigger, or with a larger --flight-size",
		"Stretches that the flight recorder overwrote", "the figures are those of the surviving events"},
	[GAP_UNREADABLE] = {LACK_UNREADABLE, GAP_PARTIAL, true, "have the program write a whole and valid file",
		"Unreadable events", NULL},
	[GAP_MISSING_NODES] = {"missing_nodes", GAP_PARTIAL, true,
		"let it release its sessions or call exit(), within a million nodes each, or record with --backend-events off",
		"Missing nodes", NULL},
	[GAP_FAILED_EXIT] = {"failed_exit", GAP_HARMLESS, false, "see whether the program expects that", NULL, NULL},
	[GAP_UNKNOWN_END] = {"unknown_end", GAP_HARMLESS, false,
		"under `tracectl record` a gate knows which", NULL, NULL},
	[GAP_UNSEEN_END] = {"unseen_end", GAP_HARMLESS, false,
		"record without the window or pause to tell", NULL, NULL},
	[GAP_ENDED_IN_FUNCTION] = {"ended_in_function", GAP_HARMLESS, false,
		"put a range around each piece of its work to tell", NULL, NULL},
	[GAP_UNMATCHED] = {"unmatched", GAP_HARMLESS, false, "give each pop a push",
		"Unmatched pops or stops", "they had no range to end"},
	[GAP_OPEN] = {"open", GAP_HARMLESS, false, "record a run in which they end",
		"Open ranges", "never ended, so not in the statistics"},
	[GAP_CUT] = {"cut", GAP_HARMLESS, false, "record them whole, with no pause or window's edge inside",
		"Cut ranges", "began or ended unrecorded, so not in the statistics"},
	[GAP_LATE] = {"late", GAP_HARMLESS, false, "record a run in which they return",
		"Ranges that ended late", "a jump left them unseen, so their times are upper bounds"},
	[GAP_SKIPPED] = {LACK_SKIPPED, GAP_HARMLESS, false, "open the file in a viewer to see them",
		"Skipped events", NULL},
};
/* clang-format on */

struct search {
	struct libtrace_reader *reader;
	const struct libtrace_process *process; /* the one in hand, or NULL */
	bool has_cuts;
	struct gaps gaps;
};

/* Takes `what` over. With a count of 0 there is no gap. */
static void add_between(struct search *search, enum gap_kind kind, int64_t from_ns, int64_t to_ns,
			uint64_t count, char *what)
{
	if (count)
		*APPEND(search->gaps.items, search->gaps.count) =
			(struct gap){kind, search->process, from_ns, to_ns, count, what, false};
	else
		free(what);
}

static void add_anywhere(struct search *search, enum gap_kind kind, uint64_t count, char *what)
{
	add_between(search, kind, INT64_MIN, INT64_MAX, count, what);
}

static void add_at_end(struct search *search, enum gap_kind kind, char *what)
{
	add_between(search, kind, search->process->last_ns, INT64_MAX, 1, what);
}

static void add_counted(struct search *search, enum gap_kind kind, uint64_t count, const char *what,
			const char *unit)
{
	add_anywhere(search, kind, count, text_format("%s (%s: %s)", what, unit, human_count(count).text));
}

static void add_overwritten(int64_t from_ns, int64_t to_ns, uint64_t count, void *context)
{
	struct search *search = context;
	const struct libtrace_process *process = search->process;
	double began_ns = (double)(from_ns > process->start_ns ? from_ns : process->start_ns);

	if (to_ns > process->from_ns && from_ns < process->to_ns)
		add_between(search, GAP_OVERWRITTEN, from_ns, to_ns, count,
			    text_format("the flight recorder of process %u overwrote %s of its events",
					process->pid, human_time(fmax(0, (double)to_ns - began_ns)).text));
}

static void add_dropped(int64_t from_ns, int64_t to_ns, uint64_t count, void *context)
{
	struct search *search = context;

	add_between(
		search, GAP_DROPPED, from_ns, to_ns, count,
		text_format("events were dropped (records: %s)", human_count(search->process->dropped).text));
}

static void add_missing_nodes(int64_t from_ns, int64_t to_ns, uint64_t count, void *context)
{
	struct search *search = context;

	add_between(
		search, GAP_MISSING_NODES, from_ns, to_ns, count,
		text_format("process %u lacks nodes of ONNX Runtime, %s (runs: %s)", search->process->pid,
			    search->process->clean_exit
				    ? "since a session's profile was full, had ended, or could not be read"
				    : "which gives them only as a session ends",
			    human_count(count).text));
}

static void add_missing_ranks(const struct libtrace_process *witness, uint64_t count, const char *clause,
			      void *search)
{
	(void)witness;
	add_anywhere(search, GAP_MISSING_RANKS, count, text_copy(clause));
}

static void add_ending(struct search *search)
{
	struct doubtful_end end = end_examine(search->reader, search->process, search->has_cuts);

	if (end.what)
		add_at_end(search, end.kind, end.what);
}

/* GAP_KINDS if there is none. */
static enum gap_kind kind_named(struct span key)
{
	enum gap_kind kind = 0;

	while (kind < GAP_KINDS && !span_is(key, gap_kinds[kind].key))
		kind++;
	return kind;
}

static void add_imported(struct search *search)
{
	const struct imported_lack *lack;

	for (size_t i = 0; (lack = reader_imported_lack(search->reader, search->process->index, i)); i++) {
		enum gap_kind kind = kind_named(span_of(lack->kind));

		if (kind < GAP_KINDS)
			add_anywhere(search, kind, lack->count, text_copy(lack->what));
	}
}

static void search_process(struct search *search)
{
	const struct libtrace_process *process = search->process;
	struct file_faults faults = reader_file_faults(search->reader, process->index);
	SCOPED char *ending = bad_ending(process->exit_signal, process->exit_code);

	if (ending)
		add_at_end(search, GAP_FAILED_COMMAND, text_format("the command %s", ending));
	if (process->live)
		add_at_end(search, GAP_RUNNING, text_format("process %u is still running", process->pid));
	else if (process->state_unknown)
		add_at_end(search, GAP_RUNNING,
			   text_format("process %u on %s has not exited, and may still be running there",
				       process->pid, process->host));
	else
		add_ending(search);
	if (reader_write_failed(search->reader, process->index))
		add_at_end(
			search, GAP_WRITE_FAILED,
			text_format(
				"process %u dropped events: it reached LIBTRACE_MAX_SIZE, or could not write",
				process->pid));
	if (faults.lost_rings)
		add_at_end(search, GAP_MISSING_RINGS,
			   text_format("the last events are missing (process %u is without its rings)",
				       process->pid));
	if (faults.lost_circle)
		add_anywhere(search, GAP_MISSING_CIRCLE, 1,
			     text_format("what the flight recorder of process %u had not saved is missing",
					 process->pid));
	reader_each_dropped(search->reader, process->index, add_dropped, search);
	add_counted(search, GAP_DAMAGED, faults.damaged, "traces are damaged", "chunks or files");
	reader_each_overwritten(search->reader, process->index, add_overwritten, search);
	reader_each_without_nodes(search->reader, process->index, add_missing_nodes, search);
	add_imported(search);
}

struct gaps gaps_find(struct libtrace_reader *reader, const struct summary *summary)
{
	struct search search = {.reader = reader, .has_cuts = summary && summary->cut};
	struct libtrace_losses losses = summary ? summary->losses : libtrace_losses(reader);

	for (size_t i = 0; (search.process = libtrace_process_at(reader, i)); i++)
		search_process(&search);
	add_counted(&search, GAP_DAMAGED,
		    libtrace_losses(reader).damaged - gaps_count(&search.gaps, GAP_DAMAGED),
		    "traces are damaged", "chunks or files");
	ranks_each_missing(reader, add_missing_ranks, &search);
	add_anywhere(&search, GAP_EMPTY, !records_in(reader),
		     text_copy("it is empty: no event was recorded"));
	add_counted(&search, GAP_UNMATCHED, losses.unmatched, "pops or stops had no range to end", "ends");
	add_counted(&search, GAP_OPEN, summary ? summary->open : 0, "ranges never ended", "ranges");
	add_counted(&search, GAP_CUT, summary ? summary->cut : 0, "ranges began or ended unrecorded",
		    "ranges");
	add_counted(&search, GAP_LATE, summary ? summary->late : 0,
		    "a jump left ranges unseen, so their times are upper bounds", "ranges");
	return search.gaps;
}

void gaps_free(struct gaps *gaps)
{
	for (size_t i = 0; i < gaps->count; i++)
		free(gaps->items[i].what);
	free(gaps->items);
	*gaps = (struct gaps){0};
}

uint64_t gaps_count(const struct gaps *gaps, enum gap_kind kind)
{
	uint64_t count = 0;

	for (size_t i = 0; i < gaps->count; i++)
		count += gaps->items[i].kind == kind ? gaps->items[i].count : 0;
	return count;
}

static const struct gap *worst_of(const struct gaps *gaps, enum gap_effect least, bool losses_only)
{
	const struct gap *worst = NULL;

	for (size_t i = 0; i < gaps->count; i++) {
		const struct gap_description *kind = &gap_kinds[gaps->items[i].kind];

		if (!gaps->items[i].accepted && kind->effect >= least && (kind->is_loss || !losses_only) &&
		    (!worst || gaps->items[i].kind < worst->kind))
			worst = &gaps->items[i];
	}
	return worst;
}

const struct gap *gaps_worst(const struct gaps *gaps, enum gap_effect least)
{
	return worst_of(gaps, least, false);
}

const struct gap *gaps_worst_loss(const struct gaps *gaps)
{
	return worst_of(gaps, GAP_HARMLESS, true);
}

/* The place of the process's first gap, if it has any. */
static size_t first_of(const struct gaps *gaps, const struct libtrace_process *process)
{
	size_t low = 0;

	for (size_t high = gaps->count; low < high;) {
		size_t middle = (low + high) / 2;
		const struct libtrace_process *owner = gaps->items[middle].process;

		if (owner && owner->index < process->index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct gap *gaps_within(const struct gaps *gaps, const struct libtrace_process *process,
			      int64_t from_ns, int64_t to_ns)
{
	for (size_t i = first_of(gaps, process); i < gaps->count && gaps->items[i].process == process; i++) {
		const struct gap *gap = &gaps->items[i];

		if (gap_kinds[gap->kind].effect != GAP_HARMLESS && gap->from_ns < to_ns &&
		    gap->to_ns > from_ns)
			return gap;
	}
	return NULL;
}

char *gap_reason(const struct gap *gap)
{
	return gap ? text_format("%s; %s", gap->what, gap_kinds[gap->kind].advice) : NULL;
}

int tolerance_add(struct tolerance *tolerance, const char *kinds)
{
	struct span list = span_of(kinds);
	struct span item;

	while (span_next_item(&list, &item)) {
		enum gap_kind kind = kind_named(item);

		if (kind == GAP_KINDS || gap_kinds[kind].effect != GAP_PARTIAL)
			return fail(
				"--accept: '%.*s' is not one of died_in_range, overwritten, missing_circle, missing_ranks, unreadable and missing_nodes",
				(int)item.size, item.text);
		tolerance->accepted |= 1U << kind;
	}
	return 0;
}

void gaps_accept(struct gaps *gaps, const struct tolerance *tolerance)
{
	for (size_t i = 0; i < gaps->count; i++)
		gaps->items[i].accepted = tolerance->accepted & 1U << gaps->items[i].kind;
}

char *gap_refusal(const struct gap *gap)
{
	SCOPED char *reason = NULL;

	if (!gap || gap_kinds[gap->kind].effect != GAP_PARTIAL)
		return gap_reason(gap);
	reason = gap_reason(gap);
	return text_format("%s; if that is expected, --accept %s judges what is there", reason,
			   gap_kinds[gap->kind].key);
}

void gaps_warn_for_gate(const struct gaps *gaps, struct tolerance *tolerance)
{
	const unsigned told_once = 1U << GAP_FAILED_EXIT | 1U << GAP_UNSEEN_END | 1U << GAP_ENDED_IN_FUNCTION;

	for (size_t i = 0; i < gaps->count; i++) {
		const struct gap *gap = &gaps->items[i];
		bool is_first = !(tolerance->told & 1U << gap->kind);

		if (gap->accepted && is_first)
			warn("%s; every gap of the kind %s is accepted", gap->what, gap_kinds[gap->kind].key);
		else if (gap->kind == GAP_UNKNOWN_END || (told_once & 1U << gap->kind && is_first))
			warn("%s; %s", gap->what, gap_kinds[gap->kind].advice);
		tolerance->told |= 1U << gap->kind;
	}
}

char *why_broken(struct libtrace_reader *reader, bool has_cuts, struct tolerance *tolerance)
{
	struct gaps gaps = gaps_find(reader, &(struct summary){.cut = has_cuts});
	struct tolerance none = {0};
	char *reason;

	gaps_accept(&gaps, tolerance ?: &none);
	reason = (tolerance ? gap_refusal : gap_reason)(gaps_worst(&gaps, GAP_PARTIAL));
	if (!reason)
		gaps_warn_for_gate(&gaps, tolerance ?: &none);
	gaps_free(&gaps);
	return reason;
}
