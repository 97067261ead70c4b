/* Who put a range into the program. A name that fits the ranges of several authors means the first one's. */
#pragma once

#include "analysis/model/rows.h"

enum author {
	AUTHOR_PROGRAM,
	/* The program too, with PyTorch's record_function. emit_nvtx repeats those as ranges of the first
	 * kind. */
	AUTHOR_TORCH_SCOPE,
	AUTHOR_RUNTIME
};

enum author row_author(const struct row_key *row);
enum author label_author(const struct libtrace_label *label);
