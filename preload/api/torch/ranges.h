#pragma once

#include "abi/torch.h"

/* PyTorch's own functions. */
struct torch_accessors {
	const char *(*name)(const struct torch_record *record);
	bool (*is_async)(const struct torch_record *record);
};

/* Once, before the callbacks are registered. */
void torch_ranges_prepare(struct torch_accessors accessors, bool with_shapes);

/* The callbacks. A record does not tell its scope through any function, so each kind has its own start. */
torch_start_function torch_start_operator, torch_start_scope;
void torch_end(const struct torch_record *record, struct torch_context *context);
