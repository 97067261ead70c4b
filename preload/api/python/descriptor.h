/* CPython's functions, collections, imports and waits for the GIL. */

/* clang-format off */
API(python, "Python", CATEGORY_PYTHON, ROUTE_OWN,
)
