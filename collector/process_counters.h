/* Samples the process's counters into a ring of the collector's own. */
#pragma once

#include "common/categories.h"
#include "runtime/ring.h"
#include "runtime/system.h"

struct sampler {
	uint64_t interval_ns; /* 0 if nothing is sampled */
	category_set categories;
	/* Held, because a descriptor opened later could take a number that the program is counting on. */
	struct held_file memory;
	struct held_file frequency;
	struct buffer text;
	struct ring ring;
};

/* Part of a capture's start. */
void sampler_start(struct sampler *sampler);
/* The caller holds the drain lock. */
void sampler_sample(struct sampler *sampler);
void sampler_close_files(struct sampler *sampler);
