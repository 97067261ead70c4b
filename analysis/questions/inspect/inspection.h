/* Whether a command can be traced, judged from its files. */
#pragma once

#include "analysis/render/answer.h"

/* `command` is looked for in PATH as a shell would. */
int inspect_ask(struct answer *answer, const char *command);
/* One sentence on why a run of it might record nothing. The caller frees it. */
char *inspect_verdict(const char *command);
