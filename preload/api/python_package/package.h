/*
 * The native half of the Python package: the types and functions behind scripts/libtrace/_recorder.py.
 *
 * A `with` statement in a function or a coroutine is handled here alone, since it must cost little. Any other
 * way into a range is passed to Python, which decides whose the range is and calls back to record it.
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
	py_object *name;     /* plain text, or None for the name of the function that enters it */
	const char *text;    /* of `name`, or NULL */
	struct held *newest; /* of its runs that a task has open */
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

/* It lives as long as a range names it. */
struct task {
	struct py_header header;
	py_object *context;   /* a weak reference, since the program's variables must die with their task */
	const void *address;  /* of the Context. Alone, it is soon another task's. */
	const void *thread;   /* its tasks_running() */
	struct held *creator; /* the range in which it was made, or NULL */
	struct held *newest;  /* of its open ranges. The list holds a reference to each. */
};

enum held_list {
	OF_TASK,
	OF_RANGE
};

/* One run of an async range, which `with ... as` gives. */
struct held {
	struct py_header header;
	py_object *values; /* as in a pushed range */
	struct range *range;
	struct task *task;
	uint64_t id;
	uint64_t serial;     /* how many task ranges had started with it */
	uint64_t generator;  /* the id of the async generator's range within which it began */
	const void *address; /* of the task that its start names */
	const void *frame;   /* whose `with` statement holds it, unless Python keeps track of it */
	struct held *next;   /* in its bucket of statements; later, among those to be freed */
	struct {
		struct held *older, *newer;
	} in[2];
	bool is_listed;
	/* It has ended as the innermost of a task whose variable could not be set to `outer`, and so still
	 * names it. */
	bool is_stale;
	struct held *outer;
};

/* As in _tasks.py. */
enum holder {
	HOLDER_TASK,
	HOLDER_ANY_TASK, /* the running one, until release() and take() give it to another */
	HOLDER_ASYNC_GENERATOR,
	HOLDER_GENERATOR
};

/* Set when the package is imported, and constant afterwards but for `is_switchable`. */
extern struct package {
	py_object *range_type, *pushed_type, *held_type, *task_type;
	py_object *str_type, *int_type, *float_type, *bool_type;
	/* Python's functions; _recorder.py says what each does. */
	py_object *make_range, *enter, *leave, *running_generator, *greenlet_creator, *plain_text;
	py_object *values;                /* the module, since _dynamo_public.py replaces its function */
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
	/* Both NULL in a build with a GIL. */
	void (*PyCriticalSection_Begin)(struct py_critical_section *, py_object *);
	void (*PyCriticalSection_End)(struct py_critical_section *);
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

static inline void end_guard(struct py_critical_section *section)
{
	if (package.PyCriticalSection_End)
		package.PyCriticalSection_End(section);
}

/* Does for the lists of held ranges what a GIL would, until the end of the block. */
#define GUARD_LISTS()                                                           \
	struct py_critical_section section __attribute__((cleanup(end_guard))); \
	if (package.PyCriticalSection_Begin)                                    \
	package.PyCriticalSection_Begin(&section, package.innermost)

/* What a Python function without parameters returns, or -1 if it raised. */
static inline int64_t number_from(py_object *function)
{
	py_object *answer = py.PyObject_CallNoArgs(function);
	int64_t number = answer ? py.PyLong_AsLong(answer) : -1;

	py.Py_DecRef(answer);
	return number;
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

/* statements.c */
py_object *statement_enter(struct range *range, py_object *frame);
/* False unless the frame's innermost statement that statement_enter() began is of that range. */
bool statement_try_leave(const py_object *range, const void *frame);

/* held.c */
extern _Atomic uint64_t task_ranges_started __attribute__((visibility("hidden")));

void task_free(py_object *self);
void held_free(py_object *self);
/* The caller of these two has used GUARD_LISTS(). Before 3.14, a guard within a guard spins. */
struct held *held_start(struct range *range, py_object *frame, enum holder holder);
void held_stop(struct held *held);
/* The range of which a push is part; 0 if the running Context's address will say so; -1 for an exception. */
int64_t held_adopter(const void *context);
py_object *native_start(py_object *module, py_object *const *arguments, ssize_t count);
py_object *native_stop(py_object *module, py_object *held);
py_object *native_release(py_object *module, py_object *held);
py_object *native_take(py_object *module, py_object *held);
py_object *native_enclosing(py_object *module, py_object *object);

/* tasks.c */
void tasks_find_context(void);
/* Where the thread keeps its running Context, or NULL. */
const void *const *tasks_running(void);
/* The same, for the recorder to keep. */
const void *const *tasks_lasting_running(void);
py_object *native_context(py_object *module, py_object *unused);
