/* What an Arm NN capture's entities mean: when each lived, and its name and arguments. */
#pragma once

#include "analysis/import/armnn_capture.h"

#define ARMNN_NEVER UINT64_MAX

enum armnn_shape {
	ARMNN_NESTED,
	ARMNN_OVERLAPPING,
	ARMNN_MARK,
	ARMNN_COUNTER
};

struct armnn_span {
	uint64_t entity;
	uint64_t start_ns;
	uint64_t end_ns; /* or ARMNN_NEVER */
	uint32_t tid;
	enum armnn_shape shape;
};

struct armnn_description {
	const char *name;
	bool truncated;
	size_t args_bytes;
	uint8_t args[ARGS_MAX_BYTES];
};

/* Takes the entity at `*place` among the moments, and moves on to the next. False if it has no known start.
 */
bool armnn_take_span(const struct armnn_capture *capture, size_t *place, struct armnn_span *span);
void armnn_describe(const struct armnn_capture *capture, const struct armnn_span *span,
		    struct armnn_description *description);
