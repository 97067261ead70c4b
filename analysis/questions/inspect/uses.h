/* Which traced APIs a file uses, and by what route. */
#pragma once

#include "analysis/symbols/elf_file.h"

struct use {
	const char *api;
	const char *route;
	char *object;
	bool traced; /* with the default settings */
};

struct uses {
	struct use *list;
	size_t count;
};

void uses_add_from(struct uses *uses, const char *path, const char *name, bool is_program);
