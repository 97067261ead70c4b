/*
 * The dlsym hook, on the program's threads. A look-up of an intercepted call on a library's handle would go
 * past our exports, so it is answered with a thunk. For all others, dlsym_entry.S jumps to the real dlsym.
 *
 * Some headers reach us by dlopen and dlsym, in a program's first call. Those are answered here, since
 * the loader's lock may be held for good: in a forked child, or by a constructor that waits for this thread.
 * A child that is forked amid such a call may spin for good, so a page fault on that way is one too many.
 *
 * Built without sanitizers: their runtimes look up symbols before they are ready to check anything.
 */
#include "preload/hook/library.h"
#include "preload/hook/ready.h"
#include "preload/hook/rebind.h"
#include "runtime/configure.h"
#include "runtime/loader.h"
#include "runtime/origin.h"

#include <dlfcn.h>
#include <unistd.h>

#ifdef __x86_64__
#define FIRST_DLSYM_VERSION "GLIBC_2.2.5"
#else
#define FIRST_DLSYM_VERSION "GLIBC_2.17"
#endif

typedef void *(*dlsym_function)(void *handle, const char *name);
typedef void *(*replacer)(void *found);
typedef void *(*dlopen_function)(const char *path, int flags);

/* This thread has been given own_dlopen()'s handle, and has looked nothing up since. */
static THREAD_LOCAL bool opened_us;
static _Atomic(dlsym_function) libc_function TOUCHED_AT_LOAD;
static _Atomic(dlsym_function) next_function TOUCHED_AT_LOAD;

void *libc_dlsym(void *handle, const char *name)
{
	dlsym_function real = atomic_load_explicit(&libc_function, memory_order_relaxed);
	void *volatile found;

	if (!real) {
		real = (dlsym_function)dlvsym(RTLD_NEXT, "dlsym", FIRST_DLSYM_VERSION);
		atomic_store_explicit(&libc_function, real, memory_order_relaxed);
	}
	/* Not a tail call: dlsym takes its scope from the return address. */
	found = real(handle, name);
	return found;
}

/* Another preload's hook, if there is one behind us. */
static dlsym_function next_dlsym(void)
{
	dlsym_function next = atomic_load_explicit(&next_function, memory_order_relaxed);

	if (!next) {
		next = (dlsym_function)libc_dlsym(RTLD_NEXT, "dlsym");
		atomic_store_explicit(&next_function, next, memory_order_relaxed);
	}
	return next;
}

/*
 * A tool behind us that finds the real library by its handle passes on calls that we have already seen. A
 * layered API's libraries do the same, but there the inner calls are wanted too.
 */
static bool asked_by_listener(enum call call, const void *caller)
{
	void *next = api_of(call).route == ROUTE_LAYERED ? NULL : libc_dlsym(RTLD_NEXT, call_name(call));
	Dl_info listener;
	Dl_info asker;

	return next && dladdr(next, &listener) && dladdr(caller, &asker) &&
	       listener.dli_fbase == asker.dli_fbase;
}

static void *intercepting_dlsym(void *handle, const char *name)
{
	KEEP_ERRNO();
	enum call call = call_named(name);
	/* Our own look-ups come first: the program's must be the one that dlerror() reports on. */
	bool passed_on = asked_by_listener(call, CALLER);
	void *found = next_dlsym()(handle, name);

	if (found && !passed_on && !address_is_ours(found))
		found = (void *)library_intercept(call, (function)found, found);
	return found;
}

/* NULL unless an ON_LOOK_UP row has that name, and is on. */
static replacer replacer_of(const char *name)
{
#define ON_LOOK_UP(category, text, function)                                        \
	if (!strcmp(name, text) && configure_categories() & CATEGORY_BIT(category)) \
		return function;
#include "preload/hook/each_row.h"
	return NULL;
}

static void *replacing_dlsym(void *handle, const char *name)
{
	KEEP_ERRNO();
	void *found = next_dlsym()(handle, name);
	replacer replace = replacer_of(name);

	return found && replace && !address_is_ours(found) ? replace(found) : found;
}

/* NULL unless an EXPORT row has that name. */
static AT_LOAD void *own_dlsym(void *handle, const char *name)
{
	(void)handle;
#define EXPORT(symbol, ...)         \
	if (!strcmp(name, #symbol)) \
		return (void *)symbol;
#include "preload/hook/each_row.h"
	return NULL;
}

static AT_LOAD bool asks_for_us(void *handle, const char *name)
{
	if (opened_us) {
		opened_us = false;
		if (handle == _r_debug.r_map)
			return true;
	}
	return handle == RTLD_DEFAULT && name[0] == 'l' && !strncmp(name, "libtrace_", strlen("libtrace_"));
}

/* For dlsym_entry.S: the function to jump to. */
AT_LOAD dlsym_function dlsym_choose(void *handle, const char *name)
{
	if (asks_for_us(handle, name) && own_dlsym(handle, name))
		return own_dlsym;
	if (handle == RTLD_DEFAULT || handle == RTLD_NEXT)
		return next_dlsym();
	rebind_catch_up();
	ready_catch_up();
	if (call_named(name) != CALL_COUNT)
		return intercepting_dlsym;
	return replacer_of(name) ? replacing_dlsym : next_dlsym();
}

/* The program's handle, which finds our exports too. Ours has no scope until the loader has opened it. */
static AT_LOAD void *own_dlopen(const char *path, int flags)
{
	(void)path;
	(void)flags;
	opened_us = true;
	return _r_debug.r_map;
}

/* Whether it came straight from getenv(), as when a header loads whatever tool a variable names. */
static AT_LOAD bool is_value_of_variable(const char *text)
{
	for (char **entry = environ; entry && *entry; entry++)
		if (text > *entry && text == strchrnul(*entry, '=') + 1)
			return true;
	return false;
}

/* As it was preloaded, or made absolute. */
static AT_LOAD bool is_path_of(const struct link_map *map, const char *path)
{
	size_t size = strlen(origin.directory);

	return !strcmp(path, map->l_name) || (!strncmp(path, origin.directory, size) && path[size] == '/' &&
					      !strcmp(path + size + 1, map->l_name));
}

/* For dlsym_entry.S, as dlsym_choose() is. */
AT_LOAD dlopen_function dlopen_choose(const char *path)
{
	static _Atomic(dlopen_function) next;
	const struct link_map *own = path && strstr(path, "libtrace") ? loader_object_at(&origin) : NULL;

	if (own && is_path_of(own, path) && is_value_of_variable(path))
		return own_dlopen;
	if (!atomic_load_explicit(&next, memory_order_relaxed))
		atomic_store_explicit(&next, (dlopen_function)libc_dlsym(RTLD_NEXT, "dlopen"),
				      memory_order_relaxed);
	return atomic_load_explicit(&next, memory_order_relaxed);
}
