/* All that happens in a process before its first traced call. Every child pays for it, so it is little. */
#include "preload/api/nvtx/nvtx.h"
#include "preload/hook/resolve.h"
#include "runtime/origin.h"

#include <errno.h>

/* NOLINTNEXTLINE: pthread_atfork() needs it, and we link without the start files that would define it. */
void *__dso_handle = &__dso_handle;

static __attribute__((constructor)) void on_load(void)
{
	int saved_errno = errno;

	origin_note();
	nvtx_offer();
	resolve_linked_libraries();
	errno = saved_errno;
}
