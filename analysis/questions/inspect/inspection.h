/* Whether a command can be traced, judged from its files. */
#pragma once

#include "analysis/questions/inspect/objects.h"
#include "analysis/questions/inspect/uses.h"

struct inspection {
	char *path; /* of the program, or of a script's interpreter */
	bool is_script;
	const char *error;    /* why it could not be read, or NULL */
	const char *obstacle; /* why it cannot be traced, or NULL */
	struct objects objects;
	struct uses uses;
};

/* `command` is looked for in PATH as a shell would. */
void inspection_make(struct inspection *inspection, const char *command);
void inspection_free(struct inspection *inspection);
/* One sentence on why a run might record nothing. The caller frees it. */
char *inspection_verdict(const struct inspection *inspection);
