/* Where a run comes from: its machine, and its place among repeated runs. The note "run" holds both. */
#pragma once

#include "common/buffer.h"
#include "libtrace/reader.h"

/* The runs of one `record --runs` or `compare`. The two runs of a pair have the same place. */
struct batch_place {
	uint64_t batch;  /* random; 0 for a run by itself */
	uint64_t number; /* from 1 */
	uint64_t runs;
};

enum machine_fact {
	MACHINE_HOST,
	MACHINE_CPU,
	MACHINE_CORES,
	MACHINE_KERNEL,
	MACHINE_FACTS
};

struct provenance {
	char *machine[MACHINE_FACTS]; /* NULL where it was not stored */
	struct batch_place place;
};

/* Describes this machine. */
void provenance_note(struct buffer *notes, struct batch_place place);
/* Fills in what `provenance` still lacks. */
void provenance_read(struct provenance *provenance, struct libtrace_reader *reader, size_t process);
/* How they differ in this fact, as a clause that the caller frees; else NULL. */
char *provenance_difference(const struct provenance *a, const struct provenance *b, enum machine_fact fact);
void provenance_free(struct provenance *provenance);
