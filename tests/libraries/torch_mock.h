/* What a program does with PyTorch's records. */
#pragma once

#include <stdint.h>

enum {
	MOCK_OPERATOR = 0,
	MOCK_SCOPE = 7
};

struct mock_record;

/* With any dimensions, the inputs are a tensor of them, a number and an undefined tensor. */
struct mock_record *torch_mock_begin(const char *name, int scope, int is_async, int dimensions,
				     const int64_t *sizes);
void torch_mock_end(struct mock_record *record);
