#include "preload/cpython/gil.h"

#include "preload/cpython/cpython.h"
#include "preload/record/links.h"
#include "runtime/object.h"

#define NAME "GIL wait"

struct gil_home gil_home;

/* The interpreter holds the GIL's mutex in all the calls that come here, so that guards this too. */
static struct {
	const void *condition;
	uint64_t releases; /* that somebody waited for; the latest is a link's number */
	uint32_t count;
	uint32_t generation; /* in which they were counted: a child of fork has none of those threads */
} waiters;

static THREAD_LOCAL bool is_waiting;

/* A program that is no PIE may have its own copy, which is then the one in use. */
bool gil_try_watch(void)
{
	const struct link_map *holders[] = {_r_debug.r_map, py.object};

	for (size_t i = 0; i < COUNT_OF(holders); i++) {
		struct object object = object_in_place(holders[i]);
		struct symbol_tables tables;
		ElfW(Sym) symbol;

		object_tables_in_place(&object, &tables);
		if (object_find_symbol(&tables, "_PyRuntime", &symbol)) {
			atomic_store(&gil_home.start, object.bias + symbol.st_value);
			atomic_store(&gil_home.size, symbol.st_size);
			return symbol.st_size;
		}
	}
	return false;
}

static struct libtrace_link_end latest_release(uint32_t role)
{
	return link_end(LIBTRACE_LINK_LOCK, role, (uintptr_t)waiters.condition, waiters.releases);
}

void gil_before_timed_wait(const void *condition)
{
	const struct arg lock = arg_pointer("lock", (uintptr_t)condition);

	if (is_waiting)
		return;
	is_waiting = true;
	waiters.count = waiters.generation == fork_generation() ? waiters.count + 1 : 1;
	waiters.generation = fork_generation();
	waiters.condition = condition;
	event_record(&(struct entry){.kind = RECORD_PUSH,
				     .channel = CATEGORY_PYTHON_RUNTIME,
				     .name = NAME,
				     .name_bytes = strlen(NAME),
				     .args = &lock,
				     .arg_count = 1});
}

/* The flag was set when this thread began to wait, so the latest release came since, and let it in. */
static void end_wait(void)
{
	const struct libtrace_link_end effect = latest_release(LIBTRACE_LINK_EFFECT);

	is_waiting = false;
	waiters.count--;
	event_record_with_links(&(struct entry){.kind = RECORD_POP, .channel = CATEGORY_PYTHON_RUNTIME},
				&effect, 1);
}

static void record_release(void)
{
	struct libtrace_link_end cause;

	waiters.releases++;
	cause = latest_release(LIBTRACE_LINK_CAUSE);
	links_record(CATEGORY_PYTHON_RUNTIME, &cause, 1);
}

void gil_before_signal(const void *condition)
{
	if (is_waiting)
		end_wait();
	else if (waiters.count && condition == waiters.condition && waiters.generation == fork_generation())
		record_release();
}
