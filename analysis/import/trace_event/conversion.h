/*
 * What the steps of an import of Trace Event JSON share.
 *
 *	parse.c    gathers each event's fields from the parser's tokens
 *	intake.c   stores its name and arguments, and makes it an item, or a half if it needs a partner
 *	pairing.c  joins the halves to items: begins with ends, and the steps of flows
 *	replay.c   takes the items of each thread in order of time, and nests them
 *	writer.c   encodes them as chunks
 *
 * Events may come in any order, so items and halves go through sorters. Those and the store spill to TMPDIR,
 * and only processes, threads and categories stay in memory.
 */
#pragma once

#include "analysis/reader/for_model.h"
#include "analysis/reader/importer.h"
#include "analysis/util/sorter.h"
#include "analysis/util/store.h"
#include "common/parse.h"

#include <locale.h>

enum {
	WORD_BYTES = 256
};

/* A field's text, whether the file has a string or a number. */
struct word {
	bool is_given;
	char text[WORD_BYTES];
};

/* clang-format off */
/*	  constant     key */
#define EVENT_FIELD_TABLE(X) \
	X(PHASE,       "ph") \
	X(CATEGORY,    "cat") \
	X(PID,         "pid") \
	X(TID,         "tid") \
	X(TS,          "ts") \
	X(DUR,         "dur") \
	X(ID,          "id") \
	X(LOCAL_ID,    "local") \
	X(GLOBAL_ID,   "global") \
	X(SCOPE,       "scope") \
	X(BIND_ID,     "bind_id") \
	X(FLOW_IN,     "flow_in") \
	X(FLOW_OUT,    "flow_out") \
	X(BINDING,     "bp") \
	X(CROSSING,    "crossing") \
	X(SOURCE,      "source") \
	X(TASK,        "task") \
	X(IN_RANGE,    "in_task_range") \
	X(RANGE,       "task_range")
/* clang-format on */

enum event_field {
#define X(constant, key) EVENT_##constant,
	EVENT_FIELD_TABLE(X)
#undef X
	EVENT_FIELDS
};

/* One object of the file's array. */
struct json_event {
	struct word fields[EVENT_FIELDS];
	bool is_truncated;
	size_t name_bytes;
	size_t args_bytes;
	char name[NAME_MAX_BYTES + 1];
	uint8_t args[ARGS_MAX_BYTES];
};

/* What is stored of an event: this, its name, and its arguments. */
struct payload_head {
	uint16_t category; /* from import_category() */
	uint16_t name_bytes;
	uint16_t args_bytes;
	uint8_t record_flags;
	bool is_folded;
};

/* Where a payload is: its offset in the store, and below that its size. 0 is none. */
typedef uint64_t payload_place;

enum {
	PAYLOAD_SIZE_BITS = 16,
	PAYLOAD_MAX_BYTES = sizeof(struct payload_head) + NAME_MAX_BYTES + ARGS_MAX_BYTES
};

enum item_shape {
	ITEM_SLICE,
	ITEM_ASYNC,
	ITEM_ON_LANE, /* an event of an ONNXIFI backend, from our own export */
	ITEM_MARK,
	ITEM_COUNTER,
	ITEM_LONE_END,
	ITEM_LONE_STOP,
	ITEM_CAUSE,
	ITEM_EFFECT,
	ITEM_EFFECT_ON_NEXT, /* it belongs to the next slice that begins */
};

/* Among the items of one instant. Between the first two lie the slices, the longest first. */
#define PRECEDENCE_FIRST 0
#define PRECEDENCE_OF_SLICE(dur_ns) (UINT64_MAX - 2 - (uint64_t)(dur_ns))
#define PRECEDENCE_OF_FLOW (UINT64_MAX - 1)
#define PRECEDENCE_LAST UINT64_MAX

struct item {
	/* The key. */
	uint64_t track; /* the index of its process, and below that of its thread */
	uint64_t start; /* sorter_key_of() its time */
	uint64_t precedence;
	uint64_t order; /* in the file */

	int64_t end_ns;
	payload_place payload;
	payload_place end_payload;
	/* A link's number, an async range's id if it has one, or the `order` of a slice's end event. */
	uint64_t number;
	uint32_t end_thread;
	uint16_t shape;
	bool is_open; /* it never ended, and was last seen at `end_ns` */
};

enum half_role {
	HALF_BEGIN,
	HALF_END,
	HALF_FLOW_START,
	HALF_FLOW_STEP,
	HALF_FLOW_IN, /* as an end, but the flow may arrive elsewhere too */
	HALF_FLOW_END,
};

struct half {
	/* The key. */
	uint64_t group; /* a hash of what its partners share */
	uint64_t start;
	uint64_t turn; /* among those of one instant */

	uint64_t name_hash; /* 0 if it has no name */
	uint64_t role;
	struct item item;
};

enum {
	ITEM_KEY_WORDS = 4,
	HALF_KEY_WORDS = 3
};

/* A pid or a tid. One that is no such number is given one, and its text stands in for a name. */
struct track_id {
	uint32_t number;
	char name[THREAD_NAME_BYTES];
};

struct json_process {
	struct track_id id;
	uint32_t index;
	char name[WORD_BYTES];
	char labels[THREAD_NAME_BYTES];
	int64_t rank;
	const char *host;
	struct import import; /* without a trace until it has events */
};

struct json_thread {
	struct track_id id;
	uint64_t track;
};

struct told_gap {
	uint32_t process;
	uint64_t count;
	char kind[THREAD_NAME_BYTES];
	char what[WORD_BYTES];
};

/* clang-format off */
/*	  constant    kind of gap      what is said */
#define SKIP_TABLE(X) \
	X(NO_PHASE,   LACK_UNREADABLE, "events have no \"ph\"") \
	X(BAD_TIME,   LACK_UNREADABLE, "events have a \"ts\" that is missing, no number or out of range") \
	X(BAD_LENGTH, LACK_UNREADABLE, "events have a \"dur\" that is missing, negative or out of range") \
	X(TOO_DEEP,   LACK_UNREADABLE, "events begin inside 65,536 others") \
	X(PHASE,      LACK_SKIPPED,    "samples, objects and other kinds of \"ph\" are not read") \
	X(NO_VALUE,   LACK_SKIPPED,    "counters have no finite number") \
	X(LONE_FLOW,  LACK_SKIPPED,    "flows lack their other end")
/* clang-format on */

enum skip_cause {
#define X(constant, kind, what) SKIP_##constant,
	SKIP_TABLE(X)
#undef X
	SKIP_CAUSES
};

struct conversion {
	struct import import; /* at the last process that has a trace */
	struct import first;  /* the first that has, which is given what the whole file lacks */
	locale_t c_locale;
	struct store payloads;
	struct sorter items;
	struct sorter halves;

	/* tracks.c */
	void *known; /* a tsearch() tree of what has been looked up */
	struct known *last_known[3];
	struct json_process **processes;
	size_t process_count;
	struct json_thread *threads;
	size_t thread_count;

	/* intake.c */
	uint64_t phase_count; /* of events that have one */
	uint64_t skipped[SKIP_CAUSES];
	int64_t least_ns; /* or 0, if that is less */
	struct item last_slice;
	int64_t inner_first_votes; /* above 0 if the file writes a slice after those inside it */
	struct told_gap *gaps;
	size_t gap_count;

	/* What the file says of itself. */
	bool is_export; /* of ours */
	bool is_onnxruntime;
	bool has_tasks;
	bool has_events; /* its array has begun */
	struct word base_ns;
	struct word host;
	struct word rank;
	struct word world_size;
	struct word overflow;
	uint64_t hash;
	uint64_t size;
	bool is_cut;      /* inside an event, or with no end to its gzip stream */
	bool is_unclosed; /* the object around the events */
};

static inline int64_t ns_of_key(uint64_t key)
{
	return (int64_t)(key ^ 1ULL << 63);
}

static inline uint32_t process_of_track(uint64_t track)
{
	return (uint32_t)(track >> 32);
}

/* What is taken from the file's times, in whole seconds, so that none is negative. */
static inline int64_t conversion_origin_ns(const struct conversion *conversion)
{
	int64_t second_ns = NS_PER_SECOND;

	return (conversion->least_ns - second_ns + 1) / second_ns * second_ns;
}

/* Takes the argument at `*at`, which starts at `args`. Unlike arg_read(), it leaves no text NULL. */
static inline bool next_arg(const struct json_event *event, const uint8_t **at, struct arg *arg)
{
	if (!arg_read(at, event->args + event->args_bytes, arg))
		return false;
	arg->text = arg->text ?: "";
	return true;
}

static inline void json_event_add_arg(struct json_event *event, struct arg arg)
{
	if (arg.type == ARG_STRING && arg.bits > ARG_TEXT_MAX_BYTES) {
		arg.bits = text_fit(arg.text, ARG_TEXT_MAX_BYTES);
		event->is_truncated = true;
	}
	if (event->args_bytes + arg_size(&arg) > sizeof(event->args))
		event->is_truncated = true;
	else
		event->args_bytes = (size_t)(arg_write(event->args + event->args_bytes, &arg) - event->args);
}

/* Copies as much as fits, in whole characters. */
static inline size_t copy_text(char *out, size_t capacity, const char *text, size_t size)
{
	size = size < capacity ? size : text_fit(text, capacity - 1);
	*(char *)mempcpy(out, text, size) = '\0';
	return size;
}

int conversion_parse(struct conversion *conversion);
int conversion_take(struct conversion *conversion, struct json_event *event);
int conversion_pair(struct conversion *conversion);
int conversion_replay(struct conversion *conversion);

/* load.c. It passes a sorter's failure on to the reader. */
int conversion_check(struct conversion *conversion, const struct sorter *sorter);
/* Gives the process its trace, unless it has one. */
int conversion_open_process(struct conversion *conversion, struct json_process *process);

/* tracks.c. Each makes what it does not find, and gives NULL or -1 if it cannot. */
struct json_process *tracks_process(struct conversion *conversion, const char *pid);
/* Valid until the next call. */
struct json_thread *tracks_thread(struct conversion *conversion, const char *pid, const char *tid);
int tracks_category(struct conversion *conversion, const char *name, const char *source);
void tracks_free(struct conversion *conversion);

/* numbers.c. They take a number as JSON writes it, with any space around it. */
bool parse_microseconds(const char *text, int64_t *ns);
/* It also takes NaN and the infinities. Integers stay exact. */
bool parse_arg_number(const char *text, locale_t c_locale, struct arg *arg);
