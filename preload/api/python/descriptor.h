/* CPython's functions, collections, imports and waits for the GIL. */

/* clang-format off */
#define GIL_SLOTS(SLOT) \
	SLOT(pthread_cond_timedwait, int, (void *, condition)(void *, mutex)(const void *, deadline), gil_before_timed_wait) \
	SLOT(pthread_cond_signal, int, (void *, condition), gil_before_signal)

API(python, "Python", CATEGORY_PYTHON, ROUTE_OWN,
	ON_READY(CATEGORY_BIT(CATEGORY_PYTHON) | CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME), "Py_GetVersion",
		python_on_ready)
	INNER_SLOTS(gil, CATEGORY_PYTHON_RUNTIME, "PyEval_SaveThread", GIL_SLOTS)
	SIGN(SIGN_QUOTED, "_frozen_importlib", "interpreter", false)
)
