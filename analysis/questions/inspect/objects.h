/* A program and the libraries that the loader would bring in with it, found without running anything. */
#pragma once

#include "analysis/symbols/elf_file.h"

struct object {
	char *name;    /* as it was asked for */
	char *path;    /* NULL if it was not found */
	size_t parent; /* the object that asked first */
	char *rpath;   /* which its dependencies inherit, unlike a RUNPATH */
};

/* The program comes first. */
struct objects {
	struct object *list;
	size_t count;
};

void objects_find(struct objects *objects, const char *program);
void objects_free(struct objects *objects);
/* Whether the file is for the architecture and word size of this tool. */
bool is_native(const struct elf_file *file);
/* The value of the `nth` entry with this tag in the dynamic section, from 0. */
bool dynamic_value(const struct elf_file *file, int64_t tag, size_t nth, uint64_t *value);
