/* Describes ONNXIFI tensors as text, such as "X:float32[1,4] Z:int64[1]". */
#pragma once

#include <stdint.h>

struct tensor_text {
	char text[512];
};

/* Only for descriptors that the backend has just accepted. A list that does not fit ends in "...". */
const char *tensors_describe(struct tensor_text *out, uint32_t count, const void *descriptors);
