/*
 * What the reader's files share. Other folders use libtrace/reader.h, for_model.h, control.h, append.h,
 * selection.h and importer.h instead.
 *
 * Opening a trace lists its chunks by their heads (index.c), then adds chunks in memory for whatever had not
 * reached the file (recovery.h). A read decodes the listed chunks, and need not care where each came from.
 */
#pragma once

#include "analysis/reader/filter.h"
#include "analysis/reader/for_model.h"
#include "analysis/reader/importer.h"
#include "analysis/reader/lineage.h"
#include "analysis/reader/selection.h"
#include "analysis/symbols/sites.h"
#include "analysis/util/array.h"
#include "analysis/util/store.h"
#include "common/parse.h"
#include "common/utf8.h"
#include "format/decoder.h"

#include <pthread.h>
#include <sys/types.h>

/* Where a chunk is, and enough of its head to decide whether to read it. */
struct chunk {
	uint64_t offset;
	uint64_t reach_ns;
	uint64_t last_ns;
	uint64_t drained_ns; /* no event of this chunk or an earlier one is later */
	uint32_t sequence;
	uint32_t replay_from;
	uint8_t kind;
	uint8_t flags;
	bool in_memory; /* from the rings or the circle: `offset` is into trace.memory */
	atomic_bool damaged;
	uint64_t first_ns;
	uint64_t dropped; /* so far */
};

struct trace {
	struct libtrace_process process;
	struct libtrace_reader *reader;
	dev_t device;
	ino_t inode;
	char *file_path; /* as the system knows it; process.path is for showing */
	char *ring_path;
	uint64_t capture_id;
	struct lineage lineage;
	uint32_t flags; /* enum file_flag */
	uint64_t least_bytes;
	uint64_t indexed_bytes; /* the end of the last good chunk */
	uint64_t file_bytes;
	bool tail_is_garbage; /* as opposed to the start of a chunk */
	bool lost_head;
	bool is_imported; /* its chunks are in `memory`, or the reader's `imported_chunks` */
	bool is_flight;
	bool is_elsewhere; /* on another running kernel, whose locks may not show here */
	bool has_circle;
	bool has_rings;
	bool has_pauses;
	bool rings_are_copied_live; /* they lie beside it, and the process still holds the originals */
	bool lost_rings;
	bool lost_tail; /* so what was open at the end is unknown */
	struct chunk *chunks;
	size_t chunk_count;
	uint8_t *memory; /* the chunks that are not in the file */
	size_t memory_bytes;
	size_t appendable_bytes; /* of `memory`: the rest reports the ranges that are still open */
	_Atomic uint64_t damaged;
	int64_t overwritten_until_ns; /* 0 unless a flight recorder has let events go */
	bool began_late;              /* by libtrace.capture(), amid the program's ranges */
	struct clock_fit clock_fit;
	struct time_filter times;
	int64_t async_from_ns; /* earlier chunks are not searched for the starts of async ranges */
	struct tasks *tasks;   /* NULL if it has none */
	bool has_space;        /* its modules are read when the first site is named */
	struct address_space space;
	struct nodes *nodes;    /* NULL unless it has late spans */
	struct buffer warnings; /* from opening it, each with its zero byte, until it is known to be wanted */
	struct trace *next_in_file; /* while a file of several processes is being imported */
	struct imported_lack *lacks;
	size_t lack_count;
	uint64_t unmatched_at_source; /* ends that the export which it is imported from left out */
};

struct imported_category {
	const char *name;
	bool is_kept;
	char text[3 * IMPORTED_CATEGORY_BYTES + 1];
	char source[3 * IMPORTED_SOURCE_BYTES + 1];
};

/* Whether the chunk may hold events of the trace's time window. */
static inline bool chunk_in_window(const struct trace *trace, const struct chunk *chunk)
{
	return (int64_t)chunk->last_ns >= trace->times.from_ns &&
	       (int64_t)chunk->reach_ns <= trace->times.to_ns;
}

struct libtrace_reader {
	struct filters filters;
	struct recording recording; /* zeroed, it keeps all */
	uint64_t host;              /* where the reader runs, as in struct lineage */
	uint64_t boot;
	bool trusts_wall_clocks;
	struct trace *opening; /* it takes the warnings */
	struct trace **traces;
	size_t trace_count;
	size_t hidden_count; /* they follow: ranks that the filters leave out, whose links still bear on
				others' */
	size_t run_count;
	pthread_mutex_t sites_lock; /* also guards each trace's `space`; taken before message_lock */
	struct sites sites;
	struct store imported_chunks;
	struct imported_category **categories;
	size_t category_count;
	uint64_t unreadable_files;
	_Atomic uint64_t unmatched;
	pthread_mutex_t message_lock;
	libtrace_warning_handler warn;
	void *warn_context;
	libtrace_progress_handler progress;
	void *progress_context;
	char error[3072];
};

/* trace.c. The first importer whose claim is at least `least`, or NULL. */
const struct importer *importer_for(const char *path, enum import_claim least);
/* `trace` starts zeroed. Free it whatever the result. */
int trace_open(struct trace *trace, struct libtrace_reader *reader, const char *path);
/* Its first step, which reads nothing. */
int trace_begin(struct trace *trace, struct libtrace_reader *reader, const char *path);
/* Replaces a text that the trace owns with a copy of `text`. */
int trace_take_text(struct trace *trace, const char **field, const char *text);
/* Takes in the rings and the ranges that are still open. */
int trace_complete(struct trace *trace);
/* Finds the processes elsewhere that the others show to have ended. The traces must be oldest first. */
void traces_settle_lives(struct libtrace_reader *reader);
bool trace_is_finished(const struct trace *trace);
/* The path of the trace with another suffix, or NULL. The caller frees it. */
char *trace_sibling(const struct trace *trace, const char *suffix);
void trace_free(struct trace *trace);

/* index.c: lists the chunks that the file has gained since the last call. */
int index_update(struct trace *trace);
void trace_seen_alive(struct trace *trace, uint64_t ns);
/* Appends a packed chunk to `memory`, and lists it. */
int index_add_in_memory(struct trace *trace, const uint8_t *packed, size_t size);
/* Lists one that lies in the reader's `imported_chunks`. */
int index_add_stored(struct trace *trace, const uint8_t *packed, uint64_t offset);

/* imported.c: what the file of a process that is left out lacks goes to one of the first traces from that
 * file. */
void imported_pass_on_lacks(const struct trace *trace, size_t kept_count);

/* notes.c */
int notes_read(struct trace *trace, libtrace_handler handler, void *context);

/* args.c: the next ", key = " of PyTorch's in `text`, or NULL. */
const char *pytorch_suffix_find(const char *text);

/* copies.c: keeps one trace of each capture, in no order. */
void copies_drop(struct libtrace_reader *reader);

/* clocks.c: corrects the timeline of each launch that has several clocks. */
int clocks_align(struct libtrace_reader *reader);

/* runs.c: sorts the traces by their start, works out their runs and timeline, and drops the unwanted. */
int runs_assign(struct libtrace_reader *reader);

/* category_filter.c. Fails for a word that is no category. With imported files open, it only warns. */
int reader_check_categories(struct libtrace_reader *reader);
