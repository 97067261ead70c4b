/*
 * Ends the visit of a wrapper that an exception or a cancellation unwinds through.
 *
 * A compiler's cleanups call into the unwinder, which the program may load late, keep local or link
 * statically. An unwinder also calls each frame's personality routine, though, and this one needs nothing
 * from it: it finds the visit in the thread's own list, and lets the frame go.
 */
#include "preload/hook/visit.h"

#include <unwind.h>

__thread struct open_visits open_visits __attribute__((tls_model("initial-exec")));

/* Only visit_begin()'s assembly names it. */
__attribute__((used)) _Unwind_Reason_Code visit_personality(int version, _Unwind_Action actions)
{
	const struct arg unwound = arg_bool("unwound", true);

	if (actions & _UA_CLEANUP_PHASE && open_visits.count) {
		struct visit visit = *visit_kept_at(open_visits.count - 1);

		visit.level = open_visits.count - 1;
		visit.layered = true; /* putting the state back suits any visit */
		visit_end(visit, &unwound, 1);
	}
	return _URC_CONTINUE_UNWIND;
}
