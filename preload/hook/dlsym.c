/*
 * The dlsym hook, on the program's threads. A look-up of an intercepted call on a library's handle would go
 * past our exports, so it is answered with a thunk. For all others, dlsym_entry.S jumps to the real dlsym.
 *
 * Built without sanitizers: their runtimes look up symbols before they are ready to check anything.
 */
#include "preload/hook/library.h"

#include <dlfcn.h>

#ifdef __x86_64__
#define FIRST_DLSYM_VERSION "GLIBC_2.2.5"
#else
#define FIRST_DLSYM_VERSION "GLIBC_2.17"
#endif

typedef void *(*dlsym_function)(void *handle, const char *name);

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

/* For dlsym_entry.S: the function to jump to. */
dlsym_function dlsym_choose(void *handle, const char *name)
{
	if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || call_named(name) == CALL_COUNT)
		return next_dlsym();
	return intercepting_dlsym;
}
