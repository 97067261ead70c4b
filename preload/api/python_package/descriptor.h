/* The native half of our Python package, which calls the export through ctypes. */
#include "abi/cpython.h"

#include <stdbool.h>

/* clang-format off */
API(python_package, "the Python package", CATEGORY_USER, ROUTE_OWN,
	EXPORT(libtrace_python_install, bool, (py_object *, native)(py_object *, python))
)
