/* All that happens in a process before its first traced call. Every child pays for it, so it is little. */
#include "preload/hook/ready.h"
#include "preload/hook/rebind.h"
#include "preload/hook/resolve.h"
#include "runtime/fork.h"
#include "runtime/origin.h"
#include "runtime/own_thread.h"

#include <dlfcn.h>

/* NOLINTNEXTLINE: pthread_atfork() needs it, and we link without the start files that would define it. */
void *__dso_handle = &__dso_handle;

static __attribute__((constructor)) void on_load(void)
{
	KEEP_ERRNO();

	origin_note();
	fork_watch();
	own_thread_prepare();
	rebind_at_load();
	ready_at_load();
#define ON_LOAD(function) function();
#include "preload/hook/each_row.h"
#define PROBE(symbol) resolve_if_linked(CALL_##symbol);
#include "preload/hook/each_row.h"
	/* A second call frees the message, which a leak checker would report. */
	while (dlerror())
		;
}
