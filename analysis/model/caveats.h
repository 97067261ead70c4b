/* What people must know before they trust the figures: gaps, stalls, several runs, limits reached. */
#pragma once

#include "analysis/model/gaps.h"
#include "analysis/model/split.h"
#include "analysis/model/tree.h"
#include "analysis/reader/for_model.h"

/* What has been worked out of a capture. All but the reader may be NULL. */
struct gathered {
	struct libtrace_reader *reader;
	const struct summary *summary;
	const struct tree *tree;
	const struct split *split;
	const struct gaps *gaps;
};

/* Call these after a read, which is what finds damage. */
void caveats_each(struct gathered gathered, void (*take)(const char *sentence, void *context), void *context);
void caveats_warn(struct gathered gathered);

/* Hands over the notes of every process. */
void notes_each(struct libtrace_reader *reader, libtrace_handler handler, void *context);
/* 0 if the note has no such argument. */
int64_t note_number(const struct libtrace_event *note, const char *key);
