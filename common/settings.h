/* The one table of settings: each is a LIBTRACE_ variable and a flag of `tracectl record`. */
#pragma once

#include "common/boundary.h"

#define SETTING_PREFIX "LIBTRACE_"
/* How the run ids that `tracectl` makes begin. */
#define RECORD_RUN_PREFIX "record-"

enum {
	SETTING_PATH_BYTES = 1024,
	SETTING_NAME_BYTES = 256
};

/* clang-format off */
/*	  name        value   default           meaning */
#define SETTING_TABLE(X) \
	X(OUT,        "DIR",  "./libtrace-out", "output directory; %h host, %p pid, %r rank, %q{VAR} a variable") \
	X(BUFFER,     "SIZE", "1MiB",           "largest ring per thread") \
	X(RING_DIR,   "DIR",  "",               "where rings live, if not beside the trace") \
	X(ON_FULL,    "MODE", "wait",           "when a ring is full: wait or drop") \
	X(MAX_SIZE,   "SIZE", "4GiB",           "most bytes that one process writes, rings aside") \
	X(CLOCK,      "KIND", "auto",           "auto or monotonic") \
	X(CATEGORIES, "LIST", "",               "a,b selects categories; +a and -b adjust the default") \
	X(COUNTERS,   "RATE", "10",             "process counter samples a second; 0 is off") \
	X(BACKEND_EVENTS, "SWITCH", "off",      "ask ONNXIFI backends for their events, and ONNX Runtime for its nodes") \
	X(ONNXIFI_ABI, "LAYOUT", "auto",        "layout of a backend's events: auto, t0, t1 or t2") \
	X(PYTHON_MODULES, "LIST", "",           "whose functions `python` records, as app,-app.tests; else all but the standard library") \
	X(PYTHON_IMPORTS, "SWITCH", "off",      "record the Python functions that run during imports too") \
	X(SHAPES,     "SWITCH", "off",          "record the shapes of the inputs of PyTorch's operators") \
	X(START,      "WHEN", "",               "start recording after a time (30s), with the Nth range of a name (step:11), or paused") \
	X(STOP,       "WHEN", "",               "stop recording after a time, or after the Nth range of a name") \
	X(MODE,       "MODE", "stream",         "stream keeps every event; flight only the latest, and snapshots") \
	X(FLIGHT_SIZE, "SIZE", "8MiB",          "compressed history that flight mode keeps") \
	X(TRIGGER,    "RULE", "",               "NAME>50ms takes a snapshot around such a range; implies flight mode") \
	X(RUN_ID,     "ID",   "",               "groups processes into one run")

enum setting {
#define X(name, value, fallback, meaning) SETTING_##name,
	SETTING_TABLE(X)
#undef X
	SETTING_COUNT
};
/* clang-format on */

/* Of an ONNXIFI trace list. */
enum trace_layout {
	LAYOUT_AUTO,
	LAYOUT_T0,
	LAYOUT_T1,
	LAYOUT_T2
};

enum recording_mode {
	MODE_NOT_GIVEN,
	MODE_STREAM,
	MODE_FLIGHT
};

struct settings {
	char out[SETTING_PATH_BYTES];
	char ring_dir[SETTING_PATH_BYTES];
	char run_id[SETTING_NAME_BYTES];
	char python_modules[SETTING_PATH_BYTES];
	struct boundary start;
	struct boundary stop;
	char trigger_name[SETTING_NAME_BYTES]; /* empty if there is no trigger */
	uint64_t trigger_ns;
	uint64_t flight_bytes;
	uint64_t buffer_bytes;
	uint64_t max_bytes;
	uint64_t readings_per_second; /* of the process counters */
	category_set categories;
	enum trace_layout trace_layout;
	enum recording_mode mode;
	bool backend_events;
	bool python_imports;
	bool shapes;
	bool drop_when_full;
	bool monotonic_clock;
};

/* Why a value was refused. */
struct setting_problem {
	struct span value;
	const char *reason;
};

/* The setting whose name, without the prefix, is exactly `name`; else SETTING_COUNT. */
enum setting setting_named(struct span name);
void settings_init(struct settings *settings);
bool settings_want_flight(const struct settings *settings);
bool settings_want_counters(const struct settings *settings);
/* An empty value changes nothing. Nor does a bad one, which gives -EINVAL. */
int settings_apply(struct settings *settings, enum setting which, const char *text,
		   struct setting_problem *problem);
