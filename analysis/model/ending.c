#include "analysis/model/ending.h"

#include "analysis/model/events.h"
#include "analysis/reader/for_model.h"
#include "analysis/util/memory.h"
#include "analysis/util/units.h"
#include "libtrace/batch.h"

#include <inttypes.h>
#include <string.h>

/* What is known of how a process image ended. */
struct ending {
	bool has_parent; /* among the traces */
	bool has_next_image;
	bool is_worker;       /* forked or spawned: it has a parent, though perhaps none with a trace */
	uint64_t launcher;    /* the pid of the `tracectl` that stored a status, if that is known */
	uint64_t exit_status; /* as it gave it to exit() */
	bool sees_exit;       /* a call of _exit() would have been recorded */
};

static int take_ending_note(const struct libtrace_event *note, void *context)
{
	struct ending *ending = context;

	if (!strcmp(note->label->name, "run"))
		ending->launcher = ending->launcher ?: integer_arg(note, "launcher");
	if (!strcmp(note->label->name, "exit"))
		ending->exit_status = integer_arg(note, "status");
	if (!strcmp(note->label->name, "process")) {
		ending->sees_exit = integer_arg(note, "sees_exit");
		ending->is_worker |= !!integer_arg(note, "forked");
	}
	return 0;
}

static bool is_spawned_by_python(const struct libtrace_process *process)
{
	for (const char *const *word = process->command; *word; word++)
		if (!strcmp(*word, "--multiprocessing-fork"))
			return true;
	return false;
}

static struct ending ending_of(struct libtrace_reader *reader, const struct libtrace_process *process)
{
	struct ending ending = {.is_worker = is_spawned_by_python(process)};

	libtrace_read_notes(reader, process->index, take_ending_note, &ending);
	for (size_t i = 0; i < libtrace_process_count(reader) && !process->clean_exit; i++) {
		const struct libtrace_process *other = libtrace_process_at(reader, i);
		bool is_parent = other->pid == process->parent_pid;
		bool is_next_image = other->pid == process->pid && other->index > process->index;

		if ((is_parent || is_next_image) && other->run == process->run &&
		    !strcmp(other->host, process->host)) {
			ending.has_parent |= is_parent;
			ending.has_next_image |= is_next_image;
		}
	}
	return ending;
}

/* The ranges whose end a process never recorded. Any name may be NULL. */
struct last_ranges {
	char *open;
	char *function; /* see is_interpreters(); it counts if nothing else is open */
	char *cut;      /* open when its thread's recording stopped for good */
	char *latest_cut;
	int64_t latest_cut_ns;
};

/* A worker waits for its next job in such a call, and may well be ended there. */
static bool is_idle(const struct libtrace_event *range)
{
	category_set category = category_named(range->label->category);

	return category & CATEGORIES_OF_LIBC ||
	       (category & CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME) && !strcmp(range->label->name, "GIL wait"));
}

/* A worker is in a function while it idles too, and imports and collects as it starts and ends. */
static bool is_interpreters(const struct libtrace_event *range)
{
	return category_named(range->label->category) &
	       (CATEGORY_BIT(CATEGORY_PYTHON) | CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME));
}

/* A DataLoader's worker fetches ahead. It answers its parent's SIGTERM with _exit(0), wherever it is. */
static bool is_dismissed_at_any_time(const struct libtrace_event *range)
{
	return range->thread_name && !strcmp(range->thread_name, "pt_data_worker");
}

/*
 * Functions and operators are open around any call of _exit(0), and other threads may be anywhere, as they
 * may at exit(0). So may a generator or a task that is suspended. But the caller's own annotated range is
 * work that it has left undone, and so is a call of MPI.
 */
static bool is_left_undone(const struct libtrace_event *range)
{
	category_set category = category_named(range->label->category);
	category_set automatic =
		(CATEGORIES_OF_RUNTIMES | CATEGORY_BIT(CATEGORY_HOST)) & ~CATEGORY_BIT(CATEGORY_KOKKOS);

	return category & CATEGORY_BIT(CATEGORY_MPI) ||
	       (range->tid == range->process->immediate_exit_tid && !(category & automatic) &&
		!(range->flags & LIBTRACE_ASYNC && category & CATEGORY_BIT(CATEGORY_USER)) &&
		!is_dismissed_at_any_time(range));
}

static bool is_work(const struct libtrace_event *range)
{
	return range->process->immediate_exit ? !is_idle(range) : is_left_undone(range);
}

/* A thread comes after its ranges, with the time of its last record. Only a range left open ends later. */
static int take_last_range(const struct libtrace_event *event, void *context)
{
	struct last_ranges *last = context;
	int64_t end_ns = event->ts_ns + event->dur_ns;

	if (event->type == LIBTRACE_RANGE && event->flags & RANGE_UNFINISHED && !is_work(event))
		return 0;
	if (event->type == LIBTRACE_RANGE && event->flags & RANGE_UNFINISHED && is_interpreters(event)) {
		if (event->flags & LIBTRACE_OPEN && !last->function)
			last->function = text_copy(event->label->name);
		return 0;
	}
	if (event->flags & LIBTRACE_OPEN) {
		last->open = text_copy(event->label->name);
		return 1;
	}
	if (event->type == LIBTRACE_THREAD) {
		if (!last->cut && last->latest_cut_ns > event->ts_ns)
			last->cut = text_copy(last->latest_cut);
		last->latest_cut_ns = INT64_MIN;
	} else if (event->flags & LIBTRACE_CUT && !(event->flags & LIBTRACE_ASYNC) &&
		   end_ns > last->latest_cut_ns) {
		free(last->latest_cut);
		last->latest_cut = text_copy(event->label->name);
		last->latest_cut_ns = end_ns;
	}
	return 0;
}

/*
 * A reader of its own sees the ranges that the filters leave out. It need only read the last chunks, unless
 * ranges are cut: one thread may have been paused long before the others.
 */
static struct last_ranges last_ranges_of(const char *path, const struct libtrace_process *process,
					 bool has_cuts)
{
	struct libtrace_reader *reader = allocated(libtrace_reader_new());
	struct last_ranges last = {.latest_cut_ns = INT64_MIN};

	if (!has_cuts)
		libtrace_set_filter(reader, "from",
				    short_format("%" PRId64 "ns", process->last_ns - process->first_ns).text);
	if (!libtrace_open(reader, &path, 1))
		libtrace_read(reader, LIBTRACE_RANGE | LIBTRACE_THREAD, take_last_range, &last);
	libtrace_reader_free(reader);
	free(last.latest_cut);
	return (struct last_ranges){.open = last.open, .function = last.function, .cut = last.cut};
}

static void last_ranges_free(struct last_ranges *last)
{
	free(last->open);
	free(last->function);
	free(last->cut);
}

enum last_place {
	BETWEEN_RANGES,
	IN_FUNCTION,
	AT_WORK
};

static enum last_place last_place_of(struct libtrace_reader *reader, const struct libtrace_process *process,
				     bool has_cuts)
{
	struct last_ranges last =
		last_ranges_of(libtrace_file_path(reader, process->index), process, has_cuts);
	enum last_place place = last.open || last.cut ? AT_WORK
				: last.function       ? IN_FUNCTION
						      : BETWEEN_RANGES;

	last_ranges_free(&last);
	return place;
}

bool exited_well(struct libtrace_reader *reader, const struct libtrace_process *process)
{
	if (process->clean_exit)
		return !ending_of(reader, process).exit_status;
	return !process->immediate_exit && !process->live && last_place_of(reader, process, false) != AT_WORK;
}

static bool has_own_status(const struct ending *ending, const struct libtrace_process *process)
{
	return ending->launcher ? ending->launcher == process->parent_pid
				: process->has_status && !ending->has_parent;
}

char *end_describe(struct libtrace_reader *reader, const struct libtrace_process *process, bool has_cuts)
{
	/* A pool dismisses its idle workers by a signal. Which one it was, only the parent has learnt. */
	static const char *const by_place[] = {[BETWEEN_RANGES] = "ended between ranges (signal or exec)",
					       [IN_FUNCTION] = "ended in a function (signal or exec)",
					       [AT_WORK] = "killed or exec"};
	struct ending ending;

	if (process->clean_exit || !process->immediate_exit)
		return text_copy("exited");
	if (process->immediate_exit > 0)
		return bad_ending(0, process->immediate_exit);
	ending = ending_of(reader, process);
	if (!ending.sees_exit || reader_file_faults(reader, process->index).lost_rings)
		return text_copy("killed, _exit or exec");
	if (ending.has_next_image)
		return text_copy("replaced by exec");
	if (has_own_status(&ending, process) || (!ending.has_parent && !ending.is_worker))
		return text_copy(by_place[AT_WORK]);
	return text_copy(by_place[last_place_of(reader, process, has_cuts)]);
}

/* Of a process that has chosen its end. */
static struct doubtful_end examine_exit(const struct libtrace_process *process, uint64_t status,
					struct last_ranges last)
{
	last.open = last.open ?: last.function;
	if (last.open && !status)
		return (struct doubtful_end){GAP_DIED_IN_RANGE,
					     text_format("process %u ended abruptly inside '%s', by _exit(0)",
							 process->pid, last.open)};
	if (last.open)
		return (struct doubtful_end){GAP_DIED_IN_RANGE,
					     text_format("process %u exited with status %" PRIu64
							 " inside '%s'",
							 process->pid, status, last.open)};
	if (last.cut && status)
		return (struct doubtful_end){GAP_DIED_IN_RANGE,
					     text_format("process %u exited with status %" PRIu64
							 ", and was last seen inside '%s'",
							 process->pid, status, last.cut)};
	if (process->immediate_exit > 0)
		return (struct doubtful_end){
			GAP_FAILED_EXIT,
			text_format("process %u exited with status %" PRIu64, process->pid, status)};
	return (struct doubtful_end){0};
}

/* Healthy workers are terminated, but not in the middle of their work. */
static struct doubtful_end examine_signal(const struct libtrace_process *process, const struct ending *ending,
					  struct last_ranges last)
{
	bool may_be_root = !process->has_status && !ending->has_parent && !ending->is_worker;

	if (may_be_root && (last.open || last.function))
		return (struct doubtful_end){
			GAP_CRASHED,
			text_format("process %u ended abruptly inside '%s', and no exit status is stored",
				    process->pid, last.open ?: last.function)};
	if (last.open)
		return (struct doubtful_end){
			GAP_DIED_IN_RANGE,
			text_format("process %u ended abruptly inside '%s'", process->pid, last.open)};
	if (last.cut)
		return (struct doubtful_end){
			GAP_UNSEEN_END,
			text_format(
				"process %u may have died inside '%s': it ended abruptly after its recording stopped there",
				process->pid, last.cut)};
	if (last.function)
		return (struct doubtful_end){
			GAP_ENDED_IN_FUNCTION,
			text_format("process %u was ended inside '%s', where it may have had no work",
				    process->pid, last.function)};
	if (may_be_root)
		return (struct doubtful_end){
			GAP_UNKNOWN_END,
			text_format("process %u ended by a signal, _exit or exec", process->pid)};
	return (struct doubtful_end){0};
}

struct doubtful_end end_examine(struct libtrace_reader *reader, const struct libtrace_process *process,
				bool has_cuts)
{
	struct ending ending = ending_of(reader, process);
	struct doubtful_end end;
	struct last_ranges last;

	if (has_own_status(&ending, process) || ending.has_next_image ||
	    (process->clean_exit && !ending.exit_status))
		return (struct doubtful_end){0};
	/* A filter may have hidden the cuts, and a bad status is rare enough to read all for. */
	last = last_ranges_of(libtrace_file_path(reader, process->index), process,
			      has_cuts || process->clean_exit || process->immediate_exit > 0);
	if (process->clean_exit)
		end = examine_exit(process, ending.exit_status, last);
	else if (process->immediate_exit >= 0)
		end = examine_exit(process, (uint64_t)process->immediate_exit, last);
	else
		end = examine_signal(process, &ending, last);
	last_ranges_free(&last);
	return end;
}
