#include "preload/cpython/cpython.h"

#include "preload/hook/binding.h"

struct cpython py;

void *cpython_symbol(const char *name)
{
	return binding_in(py.object, name, NULL);
}

/* A program that is no PIE has its own copy of a variable of libpython's, and that is the one in use. */
static void *object_named(const char *name)
{
	return binding_in(_r_debug.r_map, name, NULL) ?: cpython_symbol(name);
}

static bool find_symbols(void)
{
	bool has_all = true;

#define X(name, ...) has_all &= !!(py.name = cpython_symbol(#name));
	CPYTHON_FUNCTIONS(X)
#undef X
#define X(name) has_all &= !!(py.name = object_named(#name));
	CPYTHON_OBJECTS(X)
#undef X
	return has_all;
}

bool cpython_find(void)
{
	const char *version;

	if (py.minor)
		return true;
	for (const struct link_map *map = _r_debug.r_map; map && !py.object; map = map->l_next)
		if (binding_in(map, "Py_GetVersion", NULL))
			py.object = map;
	if (!py.object || !find_symbols())
		return false;
	version = py.Py_GetVersion();
	if (version[0] != '3' || version[1] != '.')
		return false;
	for (const char *digit = version + 2; *digit >= '0' && *digit <= '9'; digit++)
		py.minor = py.minor * 10 + *digit - '0';
	return py.minor;
}
