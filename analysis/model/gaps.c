#include "analysis/model/gaps.h"

#include "analysis/model/events.h"
#include "analysis/reader/for_model.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"
#include "libtrace/batch.h"

#include <inttypes.h>
#include <string.h>

/* clang-format off */
const struct gap_description gap_kinds[GAP_KINDS] = {
	[GAP_FAILED_COMMAND] = {"failed_command", GAP_BREAKS, "record a run that succeeds"},
	[GAP_RUNNING] = {"running", GAP_BREAKS, "wait until it has ended"},
	[GAP_WRITE_FAILED] = {"write_failed", GAP_BREAKS, "record with a larger --max-size, on a disk with room"},
	[GAP_DROPPED] = {"dropped", GAP_BREAKS, "record with --on-full wait, or a larger --buffer",
		"Dropped records", "counts and totals are too low"},
	[GAP_DAMAGED] = {"damaged", GAP_BREAKS, "copy the traces again, or record anew",
		"Damaged chunks or files", "their events are missing"},
	[GAP_MISSING_RINGS] = {"missing_rings", GAP_BREAKS,
		"keep the .ring files with the traces, or use `tracectl record`, which folds them in",
		"Missing rings", "the last events of these processes may be missing"},
	[GAP_EMPTY] = {"empty", GAP_BREAKS, "see that recording starts, and that the program's categories are on"},
	[GAP_CRASHED] = {"crashed", GAP_BREAKS, "`tracectl record` stores one"},
	[GAP_DIED_IN_RANGE] = {"died_in_range", GAP_PARTIAL,
		"record a run in which it ends its ranges, or choose other processes with --pid or --rank"},
	[GAP_MISSING_RANKS] = {"missing_ranks", GAP_PARTIAL, "gather the traces of all ranks, or choose some with --rank",
		"Missing ranks", "the figures are those of the other ranks"},
	[GAP_OVERWRITTEN] = {"overwritten", GAP_PARTIAL,
		"record without --mode flight and --trigger, or with a larger --flight-size",
		"Stretches that the flight recorder overwrote", "counts and totals are of the surviving events only"},
	[GAP_UNKNOWN_END] = {"unknown_end", GAP_HARMLESS, "under `tracectl record` a gate knows which"},
	[GAP_UNMATCHED] = {"unmatched", GAP_HARMLESS, "give each pop a push",
		"Unmatched pops or stops", "they had no range to end"},
	[GAP_OPEN] = {"open", GAP_HARMLESS, "record a run in which they end",
		"Open ranges", "never ended, so not in the statistics"},
	[GAP_CUT] = {"cut", GAP_HARMLESS, "record them whole, with no pause or window's edge inside",
		"Cut ranges", "began or ended unrecorded, so not in the statistics"},
};
/* clang-format on */

struct search {
	struct libtrace_reader *reader;
	const struct libtrace_process *process; /* the one in hand, or NULL */
	struct gaps gaps;
};

/* Takes `what` over. With a count of 0 there is no gap. */
static void add_between(struct search *search, enum gap_kind kind, int64_t from_ns, int64_t to_ns,
			uint64_t count, char *what)
{
	if (count)
		*APPEND(search->gaps.items, search->gaps.count) =
			(struct gap){kind, search->process, from_ns, to_ns, count, what};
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

static void add_overwritten(int64_t from_ns, int64_t to_ns, void *context)
{
	struct search *search = context;
	const struct libtrace_process *process = search->process;
	int64_t began_ns = from_ns > process->start_ns ? from_ns : process->start_ns;

	add_between(search, GAP_OVERWRITTEN, from_ns, to_ns,
		    to_ns > process->from_ns && from_ns < process->to_ns,
		    text_format("the flight recorder of process %u overwrote %s of its events", process->pid,
				human_time(to_ns > began_ns ? (double)(to_ns - began_ns) : 0).text));
}

/* What the rest of its run tells of a process image that did not exit. */
struct kin {
	bool has_parent;
	bool has_next_image;
	bool has_status;
};

static struct kin kin_of(const struct libtrace_reader *reader, const struct libtrace_process *process)
{
	struct kin kin = {0};

	for (size_t i = 0; i < libtrace_process_count(reader); i++) {
		const struct libtrace_process *other = libtrace_process_at(reader, i);

		if (other->run != process->run)
			continue;
		kin.has_status |= other->has_status;
		if (strcmp(other->host, process->host) != 0)
			continue;
		kin.has_parent |= other->pid == process->parent_pid;
		kin.has_next_image |= other->pid == process->pid && other->index > process->index;
	}
	return kin;
}

static int find_open_range(const struct libtrace_event *range, void *name)
{
	if (!(range->flags & LIBTRACE_OPEN))
		return 0;
	*(char **)name = text_copy(range->label->name);
	return 1;
}

/*
 * The name of a range that was open at the process's end, or NULL. A reader of its own sees the ranges that
 * the filters leave out, and need only read the last chunks.
 */
static char *last_open_range(const struct search *search)
{
	const struct libtrace_process *process = search->process;
	const char *path = libtrace_file_path(search->reader, process->index);
	struct libtrace_reader *reader = allocated(libtrace_reader_new());
	char *name = NULL;

	libtrace_set_filter(reader, "from",
			    short_format("%" PRId64 "ns", process->last_ns - process->first_ns).text);
	if (!libtrace_open(reader, &path, 1))
		libtrace_read(reader, LIBTRACE_RANGE, find_open_range, &name);
	libtrace_reader_free(reader);
	return name;
}

/* Healthy workers are terminated or leave by _exit, but not in the middle of their work. */
static void add_abrupt_end(struct search *search)
{
	const struct libtrace_process *process = search->process;
	struct kin kin = kin_of(search->reader, process);
	SCOPED char *name = NULL;

	if (kin.has_next_image || (kin.has_status && !kin.has_parent))
		return;
	name = last_open_range(search);
	if (name && kin.has_parent)
		add_at_end(search, GAP_DIED_IN_RANGE,
			   text_format("process %u ended abruptly inside '%s'", process->pid, name));
	else if (name)
		add_at_end(search, GAP_CRASHED,
			   text_format("process %u ended abruptly inside '%s', and no exit status is stored",
				       process->pid, name));
	else if (!kin.has_parent)
		add_at_end(search, GAP_UNKNOWN_END,
			   text_format("process %u ended by a signal, _exit or exec", process->pid));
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
	else if (!process->clean_exit)
		add_abrupt_end(search);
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
	add_counted(search, GAP_DROPPED, process->dropped, "events were dropped", "records");
	add_counted(search, GAP_DAMAGED, faults.damaged, "traces are damaged", "chunks or files");
	reader_each_overwritten(search->reader, process->index, add_overwritten, search);
}

struct gaps gaps_find(struct libtrace_reader *reader, const struct summary *summary)
{
	struct search search = {.reader = reader};
	struct libtrace_losses losses = summary ? summary->losses : libtrace_losses(reader);

	for (size_t i = 0; (search.process = libtrace_process_at(reader, i)); i++)
		search_process(&search);
	add_counted(&search, GAP_DAMAGED,
		    libtrace_losses(reader).damaged - gaps_count(&search.gaps, GAP_DAMAGED),
		    "traces are damaged", "chunks or files");
	add_anywhere(&search, GAP_EMPTY, !records_in(reader),
		     text_copy("it is empty: no event was recorded"));
	add_counted(&search, GAP_UNMATCHED, losses.unmatched, "pops or stops had no range to end", "ends");
	add_counted(&search, GAP_OPEN, summary ? summary->open : 0, "ranges never ended", "ranges");
	add_counted(&search, GAP_CUT, summary ? summary->cut : 0, "ranges began or ended unrecorded",
		    "ranges");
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

const struct gap *gaps_worst(const struct gaps *gaps, enum gap_effect least)
{
	const struct gap *worst = NULL;

	for (size_t i = 0; i < gaps->count; i++)
		if (gap_kinds[gaps->items[i].kind].effect >= least &&
		    (!worst || gaps->items[i].kind < worst->kind))
			worst = &gaps->items[i];
	return worst;
}

const struct gap *gaps_within(const struct gaps *gaps, const struct libtrace_process *process,
			      int64_t from_ns, int64_t to_ns)
{
	for (size_t i = 0; i < gaps->count; i++) {
		const struct gap *gap = &gaps->items[i];

		if (gap->process == process && gap_kinds[gap->kind].effect != GAP_HARMLESS &&
		    gap->from_ns < to_ns && gap->to_ns > from_ns)
			return gap;
	}
	return NULL;
}

char *gap_reason(const struct gap *gap)
{
	return gap ? text_format("%s; %s", gap->what, gap_kinds[gap->kind].advice) : NULL;
}

char *why_broken(struct libtrace_reader *reader)
{
	struct gaps gaps = gaps_find(reader, NULL);
	char *reason = gap_reason(gaps_worst(&gaps, GAP_PARTIAL));

	for (size_t i = 0; i < gaps.count && !reason; i++)
		if (gaps.items[i].kind == GAP_UNKNOWN_END)
			warn("%s; %s", gaps.items[i].what, gap_kinds[GAP_UNKNOWN_END].advice);
	gaps_free(&gaps);
	return reason;
}
