/* Our own API, libtrace/libtrace.h, which looks its functions up with dlsym(). */
#include "libtrace/libtrace.h"

#include <stdbool.h>

/* clang-format off */
API(user, "libtrace.h", CATEGORY_USER, ROUTE_OWN,
	EXPORT(libtrace_emit, void,
		(int, action)(const char *, name)(const struct libtrace_value *, values)(size_t, count))
	EXPORT(libtrace_emit_start, uint64_t,
		(const char *, name)(const struct libtrace_value *, values)(size_t, count))
	EXPORT(libtrace_emit_stop, void, (uint64_t, id))
	EXPORT(libtrace_listen, bool, (const void *, given))
	SIGN(SIGN_QUOTED, "libtrace_emit", "dlsym", true)
)
