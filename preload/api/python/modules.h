/* Whose functions are recorded: LIBTRACE_PYTHON_MODULES. */
#pragma once

#include <stdbool.h>

struct module {
	const char *name;
	const char *file;
	bool is_main;
};

/* With the GIL, before any function is seen. */
void modules_choose(const char *list);
bool module_is_chosen(const struct module *module);
