/* Labels as the reader holds them. */
#pragma once

#include "analysis/reader/internal.h"

struct label {
	struct libtrace_label shown;
	uint8_t kind; /* an enum record_kind with its flags */
	uint8_t channel;
	uint8_t flags; /* enum libtrace_flag */
	bool kept;     /* by the filters */
	uint32_t raw_bytes;
	const uint8_t *raw;
	const char *suffixes; /* PyTorch's, from just after the first comma; else empty */
};

static inline const struct label *label_of(const struct libtrace_event *event)
{
	return (const struct label *)event->label;
}

/* Derives the rest from kind, raw and site. `text` takes 3 * raw_bytes + 1 bytes. */
void label_prepare(struct label *label, char *text, struct libtrace_reader *reader,
		   const struct libtrace_process *process, unsigned category);
/* The next ", key = " of PyTorch's in `text`, or NULL. */
const char *pytorch_suffix_find(const char *text);
