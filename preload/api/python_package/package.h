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

/* Plain text is a str that C can read whole. A plain value is that, or a number of 64 bits. */
struct value {
	struct arg arg; /* points into the two objects, which are plain */
	py_object *key, *object;
};

/* What libtrace.range() returns; it also carries any other event's values. It holds nothing that can form a
 * cycle. */
struct range {
	struct py_header header;
	py_object *name;  /* plain text, or None for the name of the function that enters it */
	const char *text; /* of `name`, or NULL */
	size_t count;
	struct value values[];
};

/* One run of a pushed range, which `with ... as` gives. */
struct pushed {
	struct py_header header;
	py_object *values; /* for its end: a range that carries them, or NULL */
	py_object *range;
	struct pushed *outer; /* the thread's range around this one, or NULL */
	struct pushed *outer_statement;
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
	py_object *of_async_generators;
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

/*
 * Whether the caller has the only reference, and may keep the object for another use instead of freeing it.
 * Our stores of such objects rely on the GIL, and so does the count's place in the header.
 */
static inline bool can_reuse(const void *object)
{
	return package.type_offset == sizeof(size_t) && *(const uint32_t *)object == 1;
}

static ALWAYS_INLINE bool read_value(const void *array, size_t index, struct arg *arg)
{
	*arg = ((const struct value *)array)[index].arg;
	return true;
}

/* An event of ours with the values of a range, or none if `carrier` is anything else. */
static ALWAYS_INLINE struct annotated event_with(unsigned kind, const char *name, const void *carrier)
{
	const struct range *range = carrier && type_of(carrier) == package.range_type ? carrier : NULL;

	return (struct annotated){kind,
				  CATEGORY_USER,
				  package.site,
				  name,
				  range ? range->values : NULL,
				  range ? range->count : 0};
}

/* range.c */
void object_free(py_object *self);
void range_free(py_object *self);
/* The range's own name, or that of the frame's function. */
py_object *range_name_in(const struct range *range, py_object *frame, const char **text);
py_object *native_range(py_object *module, py_object *const *arguments, ssize_t count, py_object *keywords);
py_object *native_make(py_object *module, py_object *const *arguments, ssize_t count);
py_object *native_values_of(py_object *module, py_object *object);
py_object *native_emit(py_object *module, py_object *const *arguments, ssize_t count);

/* pushed.c */
void pushed_free(py_object *self);
py_object *range_enter(py_object *self, py_object *unused);
py_object *range_exit(py_object *self, py_object *const *arguments, ssize_t count);
py_object *native_is_at_with(py_object *module, py_object *frame);
py_object *native_push(py_object *module, py_object *const *arguments, ssize_t count);
py_object *native_pop(py_object *module, py_object *object);
py_object *native_top(py_object *module, py_object *unused);

/* tasks.c */
extern _Atomic uint64_t task_ranges_started __attribute__((visibility("hidden")));

void tasks_find_context(void);
/* Where the thread keeps its running Context, or NULL. */
const void *const *tasks_running(void);
py_object *native_context(py_object *module, py_object *unused);
py_object *native_start(py_object *module, py_object *const *arguments, ssize_t count);
py_object *native_stop(py_object *module, py_object *const *arguments, ssize_t count);
