/* What the model needs of a reader, beyond libtrace/reader.h. */
#pragma once

#include "common/categories.h"
#include "libtrace/reader.h"

/* Whether it is async, and no task's: it takes no thread's time, and has neither parent nor children. */
static inline bool range_is_apart(const struct libtrace_event *range)
{
	return (range->flags & (LIBTRACE_ASYNC | LIBTRACE_TASK)) == LIBTRACE_ASYNC;
}

/* That of a forwarded call is in its parent's. */
static inline int64_t range_self_ns(const struct libtrace_event *range)
{
	return range_is_apart(range) || range->flags & LIBTRACE_FORWARDED ? 0 : range->self_ns;
}

struct process_groups {
	size_t count;
	const size_t *of_process;
	/* Gives the context that the handler gets for the group's events. Calls may overlap. */
	void *(*begin)(void *context);
	/* Takes it back, one call at a time in the groups' order. Any result but 0 stops the read. */
	int (*end)(void *group_context, void *context);
	void *context;
};

/* Reads groups side by side, each on one worker and in the order of libtrace_read(). */
int reader_read_groups(struct libtrace_reader *reader, unsigned types, libtrace_handler handler,
		       const struct process_groups *groups, size_t workers);
/* Whether the filters let events with this name through. */
bool reader_keeps_name(const struct libtrace_reader *reader, enum category category, const char *name);
/* Whether the process reached LIBTRACE_MAX_SIZE, or could not write its file. */
bool reader_write_failed(const struct libtrace_reader *reader, size_t process);
/* What a process's own files lack, as far as they have been read. */
struct file_faults {
	uint64_t damaged;
	bool lost_rings;
	bool lost_circle;
};
struct file_faults reader_file_faults(const struct libtrace_reader *reader, size_t process);
bool reader_is_imported(const struct libtrace_reader *reader, size_t process);
/* The kinds of gap that an importer itself finds. */
#define LACK_SKIPPED "skipped"
#define LACK_UNREADABLE "unreadable"
/* What the importer left out of a process's file, or what that file says it lacks. NULL after the last. */
struct imported_lack {
	const char *kind; /* the key of a gap */
	const char *what;
	uint64_t count;
};
const struct imported_lack *reader_imported_lack(const struct libtrace_reader *reader, size_t process,
						 size_t index);
/* Whether the file, or one in the directory, is of a foreign format. */
bool path_has_imports(const char *path);
/* These hand over a process's stretches that lack events, oldest first. INT64_MIN and INT64_MAX are no bound.
 */
typedef void stretch_taker(int64_t from_ns, int64_t to_ns, uint64_t count, void *context);
void reader_each_overwritten(const struct libtrace_reader *reader, size_t process, stretch_taker *take,
			     void *context);
/* As far as the process has been read. */
void reader_each_damaged(const struct libtrace_reader *reader, size_t process, stretch_taker *take,
			 void *context);
/* `count` is of records. */
void reader_each_dropped(const struct libtrace_reader *reader, size_t process, stretch_taker *take,
			 void *context);
/* At most one, from the first to the last of the runs of ONNX Runtime that lack nodes. `count` is of those
 * runs. */
void reader_each_without_nodes(const struct libtrace_reader *reader, size_t process, stretch_taker *take,
			       void *context);
/* Those of one thread, whether it was paused alone or with all. A `tid` of 0 gives the latter. */
void reader_each_paused(const struct libtrace_reader *reader, size_t process, uint32_t tid,
			stretch_taker *take, void *context);
/* What lining up its clock by messages has found. */
struct clock_fit {
	bool is_tried;     /* its launch has several clocks */
	int64_t moved_ns;  /* from where its wall clock put it */
	int64_t misfit_ns; /* clocks drift, and a receive may seem to end so long before its send began */
};
struct clock_fit reader_clock_fit(const struct libtrace_reader *reader, size_t process);
/* Before opening: spares it the reading of all messages, where a launch has several clocks. */
void reader_trust_wall_clocks(struct libtrace_reader *reader);
/* Whether it ends with the argument `error`. */
bool range_has_failed(const struct libtrace_event *range);
/* Empty if the note has no such argument. The text is in `arg`. */
const char *note_text(const struct libtrace_event *note, const char *key, struct libtrace_args *arg);
