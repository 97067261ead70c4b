#include "preload/api/onnxifi/tensors.h"

#include "abi/onnxifi.h"
#include "common/basics.h"

enum {
	NAME_BYTES = 96,
	DIMENSIONS_MAX = 8,
	LONGEST_TENSOR = NAME_BYTES + 16 + DIMENSIONS_MAX * 21 + 16
};

static bool has_tag(const uint8_t *descriptor)
{
	return ((const struct onnxifi_tensor *)descriptor)->tag == ONNXIFI_TENSOR_TAG;
}

/* No field gives the revision, but the place of the second tag does. Every try is within two descriptors. */
static size_t find_stride(const uint8_t *first)
{
	static const uint8_t strides[] = {ONNXIFI_TENSOR_STRIDES};

	for (size_t i = 0; i < COUNT_OF(strides); i++)
		if (has_tag(first + strides[i]))
			return strides[i];
	return 0;
}

static char *put_number(char *out, uint64_t number)
{
	char digits[20];
	size_t count = 0;

	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	while (count)
		*out++ = digits[--count];
	return out;
}

static char *put_tensor(char *out, const struct onnxifi_tensor *tensor)
{
	static const char types[][11] = {"undefined",  "float32", "uint8",  "int8",   "uint16",
					 "int16",      "int32",   "int64",  "string", "bool",
					 "float16",    "float64", "uint32", "uint64", "complex64",
					 "complex128", "bfloat16"};

	if (tensor->name)
		out = mempcpy(out, tensor->name, text_fit(tensor->name, NAME_BYTES));
	*out++ = ':';
	out = stpcpy(out, types[tensor->data_type < COUNT_OF(types) ? tensor->data_type : 0]);
	*out++ = '[';
	for (uint32_t i = 0; tensor->shape && i < tensor->dimensions; i++) {
		if (i)
			*out++ = ',';
		if (i == DIMENSIONS_MAX)
			return stpcpy(out, "...]");
		out = put_number(out, tensor->shape[i]);
	}
	*out++ = ']';
	return out;
}

const char *tensors_describe(struct tensor_text *out, uint32_t count, const void *descriptors)
{
	const uint8_t *first = descriptors;
	uint32_t total = first ? count : 0;
	size_t stride = total > 1 && has_tag(first) ? find_stride(first) : 0;
	char *at = out->text;

	for (uint32_t i = 0; i < total; i++) {
		if (i)
			*at++ = ' ';
		if ((i && !stride) || !has_tag(first + i * stride) ||
		    at + LONGEST_TENSOR > out->text + sizeof(out->text)) {
			at = stpcpy(at, "...");
			break;
		}
		at = put_tensor(at, (const struct onnxifi_tensor *)(first + i * stride));
	}
	*at = '\0';
	return out->text;
}
