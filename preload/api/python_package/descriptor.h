/* The native half of our Python package. */

/* clang-format off */
API(python_package, "the Python package", CATEGORY_USER, ROUTE_OWN,
)
