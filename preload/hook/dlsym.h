/* The dlsym hook: look-ups of traced calls on a handle get a thunk, and all others pass untouched. */
#pragma once

typedef void *(*dlsym_function)(void *handle, const char *name);

/* The C library's own, past every hook. RTLD_NEXT means the next after libtrace.so. */
void *libc_dlsym(void *handle, const char *name);
/* For dlsym_entry.S: the function to jump to. */
dlsym_function dlsym_choose(void *handle, const char *name);
