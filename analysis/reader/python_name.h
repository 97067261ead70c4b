/* Takes the recorded name of a Python function apart. */
#pragma once

#include "analysis/reader/chunk_reader.h"

/*
 * `place` is what followed OWN_SUFFIX, and is changed. The module becomes the label's source, and the file
 * and line its arguments and its site. A text may be added to `made`.
 */
void python_name_place(struct label *label, char *place, struct libtrace_reader *reader,
		       struct made_name **made);
