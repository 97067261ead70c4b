/* How the process looked when it was loaded, before the program could change it. */
#pragma once

#include "runtime/system.h"

struct origin {
	bool noted;
	bool has_stderr;
	dev_t stderr_device;
	ino_t stderr_inode;
	char **environment;
	uint64_t family; /* shared by all that fork from this image */
	char directory[PATH_BYTES];
};

extern struct origin origin;

/* Runs in our constructor, or earlier if another constructor makes a traced call. */
void origin_note(void);
/* A variable's present value or, if the program has cleared it, its first. NULL if unset or empty. */
const char *origin_getenv(const char *name);
