/* CPython's functions, collections, imports and waits for the GIL. */

/* clang-format off */
API(python, "Python", CATEGORY_PYTHON, ROUTE_OWN,
	ON_READY(CATEGORY_BIT(CATEGORY_PYTHON) | CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME), "Py_GetVersion",
		python_on_ready)
	SIGN(SIGN_QUOTED, "_frozen_importlib",
		"its functions are traced with --categories +python, and gc, GIL and imports with +python_runtime", false)
)
