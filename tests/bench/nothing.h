/* What the library that does nothing has, besides ROCTX. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct annotation {
	const char *name;
	uintptr_t type;
	void *value;
};

int32_t onnxGetEventState(void *event, int32_t *state);
int omnitrace_user_push_annotated_region(const char *name, struct annotation *annotations, size_t count);
int omnitrace_user_push_region(const char *name);
int omnitrace_user_pop_region(const char *name);
