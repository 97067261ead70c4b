/*
 * The native half of the Python package: the types and functions behind scripts/libtrace/_recorder.py.
 *
 * A `with` statement in a plain function is handled here alone, since it must cost little. Any other way into
 * a range is passed to Python, which decides whose the range is and calls back to record it.
 *
 * All of it runs on the program's threads, called by the interpreter. A function that fails returns NULL or
 * false with a Python exception set, which is a MemoryError or a KeyboardInterrupt.
 */
#pragma once

#include "preload/cpython/cpython.h"
#include "preload/record/annotated.h"

/* Python dictates its functions' parameters, and only the package calls ours: so few look at all. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* What libtrace.range() returns. It never changes, and holds nothing that could form a cycle. */
struct range {
	struct py_header header;
	py_object *name;   /* plain text, or None for the name of the function that enters it */
	const char *text;  /* of `name`, or NULL */
	py_object *values; /* a dictionary of plain values, or NULL */
};

/* One run of a pushed range, which `with ... as` gives. */
struct pushed {
	struct py_header header;
	py_object *values; /* for its end: a dictionary of plain values, or NULL */
	py_object *range;
	struct pushed *outer;  /* the thread's range around this one, or NULL */
	const void *frame;     /* whose `with` statement holds it; NULL if Python keeps track of it */
	const void *task;      /* that was running, once there have been task ranges */
	uint64_t task_ranges;  /* how many had started before it */
	_Atomic bool is_ended; /* by another thread, which cannot pop it */
};

/* Set when the package is imported, and constant afterwards but for `is_switchable`. */
extern struct package {
	py_object *range_type, *pushed_type;
	py_object *str_type, *int_type, *float_type, *bool_type;
	/* Python's functions; _recorder.py says what each does. */
	py_object *make_range, *enter, *leave, *adopter, *plain_text, *plain_value;
	py_object *_Atomic is_switchable; /* NULL until there are greenlets */
	py_object *innermost;             /* the ContextVar */
	const void *site;
	long type_offset;    /* in any object */
	long flags_offset;   /* in a code object */
	size_t context_word; /* in a thread state; 0 if not found */
	/* A `with` statement calls __enter__ this many bytes of code after this operation. */
	long with_opcode, with_distance;
	py_object *(*PyCode_GetCode)(py_object *); /* both from 3.11 */
	int (*PyFrame_GetLasti)(py_object *);
} package __attribute__((visibility("hidden")));

static inline py_object *type_of(const py_object *object)
{
	return *(py_object *const *)((const char *)object + package.type_offset);
}

static inline py_object *retained(py_object *object)
{
	py.Py_IncRef(object);
	return object;
}

static inline py_object *none(void)
{
	return retained(py._Py_NoneStruct);
}

/* values.c. Plain text is a str that C can read whole; a plain value is that, or a number of 64 bits. */
struct values {
	struct arg
		args[ANNOTATIONS_MAX + 1]; /* one too many, so that the record says that some are left out */
	size_t count;
};

py_object *plain_text(py_object *object, const char **text);
bool values_add(py_object *dictionary, py_object *key, py_object *value);
/* A new dictionary with the plain form of each key and value. */
py_object *values_made_plain(py_object *dictionary);
/* An event of ours with a plain dictionary's values, which may be NULL. It points into both. */
struct annotated event_with(unsigned kind, const char *name, py_object *dictionary, struct values *values);
py_object *native_emit(py_object *module, py_object *const *arguments, ssize_t count);

static ALWAYS_INLINE bool read_value(const void *array, size_t index, struct arg *arg)
{
	*arg = ((const struct arg *)array)[index];
	return true;
}

/* ranges.c */
void range_free(py_object *self);
void pushed_free(py_object *self);
py_object *range_enter(py_object *self, py_object *unused);
py_object *range_exit(py_object *self, py_object *const *arguments, ssize_t count);
py_object *native_range(py_object *module, py_object *const *arguments, ssize_t count, py_object *keywords);
py_object *native_make(py_object *module, py_object *const *arguments, ssize_t count);
py_object *native_is_at_with(py_object *module, py_object *frame);
py_object *native_push(py_object *module, py_object *const *arguments, ssize_t count);
py_object *native_pop(py_object *module, py_object *object);
py_object *native_top(py_object *module, py_object *unused);
/* The range's own name, or that of the frame's function. */
py_object *range_name_in(const struct range *range, py_object *frame, const char **text);

/* tasks.c */
extern _Atomic uint64_t task_ranges_started __attribute__((visibility("hidden")));

void tasks_find_context(void);
/* Where the thread keeps its running Context, or NULL. */
const void *const *tasks_running(void);
py_object *native_context(py_object *module, py_object *unused);
py_object *native_start(py_object *module, py_object *const *arguments, ssize_t count);
py_object *native_stop(py_object *module, py_object *const *arguments, ssize_t count);
