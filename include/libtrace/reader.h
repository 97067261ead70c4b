/*
 * Reads libtrace captures: finished, crashed or still running. It streams in bounded memory, trusts nothing
 * in a file, and hands out only valid UTF-8.
 *
 *	struct libtrace_reader *reader = libtrace_reader_new();
 *
 *	if (libtrace_open(reader, paths, count) || libtrace_read(reader, LIBTRACE_RANGE, on_range, NULL))
 *		fprintf(stderr, "%s\n", libtrace_error(reader));
 *	libtrace_reader_free(reader);
 *
 * Functions that return int give 0, or -1 with the cause in libtrace_error(). Later releases may add members
 * to the end of any structure that the library hands out by pointer.
 */
#ifndef LIBTRACE_READER_H
#define LIBTRACE_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct libtrace_reader;

/* One process image: one trace file, or part of an imported one. Times are on its CLOCK_MONOTONIC unless they
 * say otherwise. */
struct libtrace_process {
	size_t index;
	size_t run; /* runs are numbered from 0, oldest first */
	const char *path;
	const char *host;
	const char *run_id;         /* empty if nothing gave one */
	const char *const *command; /* ends with NULL */
	uint32_t pid;
	uint32_t parent_pid;
	int64_t rank;        /* -1 if it has none */
	uint64_t world_size; /* 0 if unknown */
	bool clean_exit;     /* the final drain ran */
	bool live;
	bool has_status; /* `tracectl record` stored how its command ended: */
	int exit_code;
	int exit_signal;
	uint64_t recorded; /* a push and a pop are two records */
	uint64_t dropped;
	int64_t start_ns; /* of the capture */
	int64_t first_ns; /* of its events */
	int64_t last_ns;
	int64_t wall_offset_ns;     /* add it for nanoseconds since the Unix epoch */
	int64_t timeline_offset_ns; /* add it to line up with the other processes, whatever their host */
	int64_t run_first_ns;       /* the first event of the whole run */
	int64_t from_ns;            /* the window that the filters ask for */
	int64_t to_ns;
	size_t launch; /* a run may start the same ranks several times; a later start has a greater number */
	bool state_unknown; /* it has not exited, and may live where we cannot see, as on another host */
	int64_t alive_ns;   /* the latest time at which it is known to have been alive; at least last_ns */
	/*
	 * How far timeline_offset_ns may be wrong, as the messages of its launch show; at least so far if
	 * clocks drift. 0 on the clock that the others are lined up with, and -1 if it is not known.
	 */
	int64_t timeline_error_ns;
	int immediate_exit; /* the status that it gave _exit() or _Exit(); -1 if no such call was seen */
	uint32_t immediate_exit_tid; /* of the thread that made that call */
};

enum libtrace_type {
	LIBTRACE_RANGE = 1,
	LIBTRACE_MARK = 2,
	LIBTRACE_COUNTER = 4,
	LIBTRACE_STALL = 8, /* the thread waited for the tracer */
	LIBTRACE_THREAD =
		16,         /* repeats for each thread; the one with the greatest ts_ns has its final name */
	LIBTRACE_NOTE = 32, /* from libtrace_read_notes() */
	LIBTRACE_UNMATCHED = 64, /* a pop or a stop that had no range to end */
	LIBTRACE_LINK_END = 128, /* see links.h */
};

enum libtrace_flag {
	LIBTRACE_ASYNC = 1,     /* need not nest */
	LIBTRACE_OPEN = 2,      /* never ended: it lasts until the process's last event */
	LIBTRACE_CUT = 4,       /* it began or ended while nothing was recorded, so its duration is partial */
	LIBTRACE_TRUNCATED = 8, /* its name or arguments were too long */
	LIBTRACE_FORWARDED = 16, /* the same call again, one library further in */
	LIBTRACE_CROSSING = 32,  /* it ended while a later range stayed open */
	/* Polls that found nothing, as many as its argument `polls` says. It lasts as long as all together.
	 */
	LIBTRACE_FOLDED = 64,
	/* An async range of a coroutine or a greenlet. Its self_ns leaves out the ranges within it. */
	LIBTRACE_TASK = 128,
};

/* What many events share. */
struct libtrace_label {
	const char *category;
	const char *name;
	const char *source; /* the library's file name or the NVTX domain; may be empty */
	uint64_t site;      /* the caller's return address, a `host` function, or 0 */
	void *memo;         /* NULL until the handler stores what it has worked out for this label */
};

/* It, and all that it points to except `process`, is valid only until the handler returns. */
struct libtrace_event {
	uint32_t type;
	uint32_t flags;
	struct libtrace_label *label;
	int64_t ts_ns; /* unique among a thread's nested ranges */
	int64_t dur_ns;
	int64_t self_ns;
	/*
	 * The innermost enclosing range. Only its label, ts_ns, flags and parent are known yet. If you ask
	 * for LIBTRACE_UNMATCHED, a start or stop without its other end has one too, with only a label.
	 */
	const struct libtrace_event *parent;
	const struct libtrace_process *process;
	const char *thread_name;
	uint32_t thread; /* unique within the process, unlike a tid */
	uint32_t tid;
	uint32_t depth;
	uint32_t end_tid; /* async: the thread that ended it, or 0 */
	uint64_t id;      /* async: the id of a start/stop range, or the lane of a backend's event */
	const uint8_t *encoded_args[2];
	uint32_t encoded_sizes[2];
	int64_t chunk_ns; /* a nested range with a ts_ns up to this may have children in earlier chunks */
};

enum libtrace_arg_type {
	LIBTRACE_ARG_STRING = 1,
	LIBTRACE_ARG_SIGNED,
	LIBTRACE_ARG_UNSIGNED,
	LIBTRACE_ARG_DOUBLE,
	LIBTRACE_ARG_POINTER,
	LIBTRACE_ARG_BOOL,
};

/* for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) ... */
struct libtrace_args {
	const char *key;
	enum libtrace_arg_type type;
	const char *text;
	union {
		int64_t i;
		uint64_t u; /* also pointers and booleans */
		double d;
	} value;

	/* Private. */
	const struct libtrace_event *event;
	size_t stage;
	size_t offset;
	char key_buffer[3 * 255 + 1];
	char text_buffer[3 * 4096 + 1];
};

struct libtrace_losses {
	uint64_t dropped;       /* records */
	uint64_t unmatched;     /* ends without a beginning, in the last read */
	uint64_t damaged;       /* chunks or files, as far as they have been read */
	uint64_t missing_rings; /* processes that ended abruptly, and whose last events are not here */
};

struct libtrace_filter {
	const char *name;
	const char *value; /* a placeholder such as GLOB; NULL for a switch */
	const char *meaning;
};

/* A result other than 0 stops the read, which then returns it. */
typedef int (*libtrace_handler)(const struct libtrace_event *event, void *context);
typedef void (*libtrace_warning_handler)(const char *message, void *context);
/* Calls never overlap, but come from any worker. A read's last call, and no other, has `done == total`. */
typedef void (*libtrace_progress_handler)(uint64_t done, uint64_t total, void *context);

/* NULL if there is no memory. */
struct libtrace_reader *libtrace_reader_new(void);
void libtrace_reader_free(struct libtrace_reader *reader);
const char *libtrace_error(const struct libtrace_reader *reader);
void libtrace_on_warning(struct libtrace_reader *reader, libtrace_warning_handler handler, void *context);
void libtrace_on_progress(struct libtrace_reader *reader, libtrace_progress_handler handler, void *context);

/* The filters that libtrace_set_filter() takes; the last has a NULL name. Set them before opening. */
const struct libtrace_filter *libtrace_filters(void);
int libtrace_set_filter(struct libtrace_reader *reader, const char *name, const char *value);
/*
 * As the filter `category`, but the list may also have the categories of an imported file, such as "cpu_op".
 * So an unknown word is found only by libtrace_open(), which fails if it has imported nothing.
 */
int libtrace_set_categories(struct libtrace_reader *reader, const char *list);

/* Each path is a trace, a file of Trace Event JSON, or a directory that is searched recursively. Call it
 * once. */
int libtrace_open(struct libtrace_reader *reader, const char *const *paths, size_t count);
size_t libtrace_process_count(const struct libtrace_reader *reader);
const struct libtrace_process *libtrace_process_at(const struct libtrace_reader *reader, size_t index);
size_t libtrace_run_count(const struct libtrace_reader *reader);
struct libtrace_losses libtrace_losses(const struct libtrace_reader *reader);
/*
 * How many events of an imported file were left out for one cause, which it stores as a clause. Count `index`
 * up from 0 until the result is 0. One of the file's processes has them all.
 */
uint64_t libtrace_skipped(const struct libtrace_reader *reader, size_t process, size_t index,
			  const char **cause);

/*
 * Hands over the events whose type is in `types`, one process after another. A thread's nested ranges come
 * in the order in which they end, so children precede their parent. A reader may be read many times.
 */
int libtrace_read(struct libtrace_reader *reader, unsigned types, libtrace_handler handler, void *context);
/* The same events in no order, on `workers` threads, each of which passes its own element of `contexts`. */
int libtrace_read_parallel(struct libtrace_reader *reader, unsigned types, libtrace_handler handler,
			   void *const *contexts, size_t workers);
/* What the process noted of itself, such as "module": the label names the note. */
int libtrace_read_notes(struct libtrace_reader *reader, size_t process, libtrace_handler handler,
			void *context);

/*
 * Names a label's site: `function (file:line)`, `function`, `module+0xoffset`, or else the address in hex.
 * Any thread may call it, in a handler too. The text lives as long as the reader.
 */
const char *libtrace_site_name(struct libtrace_reader *reader, const struct libtrace_process *process,
			       uint64_t site);

/* Keys are distinct. PyTorch's suffixes and the flags `cut`, `truncated` and `forwarded` are among them. */
void libtrace_args_begin(struct libtrace_args *args, const struct libtrace_event *event);
bool libtrace_args_next(struct libtrace_args *args);
/* Leaves `args` at the argument with this key. */
bool libtrace_args_find(struct libtrace_args *args, const struct libtrace_event *event, const char *key);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
