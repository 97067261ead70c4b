/*
 * The shapes of an operator's inputs, on the program's threads. They are read from the tensors' memory.
 * PyTorch's own functions for that allocate, throw for symbolic sizes, and may call Python.
 */
#include "preload/api/torch/shapes.h"

#include "preload/hook/binding.h"

enum {
	/* Where the geometry lies in the tensors of the releases that were seen. */
	GEOMETRY_AT_LEAST = 56,
	GEOMETRY_AT_MOST = 72,
	/* For a separator, a number and what closes the text. */
	ITEM_BYTES = 32
};

static size_t inputs_at;
static size_t geometry_at;
static const uint8_t *undefined_tensor;

static unsigned policy_of(const struct torch_geometry *geometry)
{
	return geometry->policy >> TORCH_POLICY_SHIFT & TORCH_POLICY_MASK;
}

/* Each place that is tried lies within the tensor, as the search ends at the true one. 0 if there is none. */
static size_t find_geometry(const uint8_t *undefined)
{
	for (size_t at = GEOMETRY_AT_LEAST; at <= GEOMETRY_AT_MOST; at += sizeof(size_t)) {
		const struct torch_geometry *geometry = (const void *)(undefined + at);

		if (geometry->dimensions == 1 && geometry->sizes[0] == 0 && geometry->strides[0] == 1 &&
		    policy_of(geometry) == TORCH_POLICY_CUSTOM_STRIDES)
			return at;
	}
	return 0;
}

bool torch_shapes_prepare(const struct link_map *library)
{
	undefined_tensor = binding_of(library, TORCH_UNDEFINED_SYMBOL, NULL);
	geometry_at = undefined_tensor ? find_geometry(undefined_tensor) : 0;
	inputs_at = binding_in(library, TORCH_NEW_STRING_SYMBOL, NULL)   ? TORCH_INPUTS_AT_NEW_STRING
		    : binding_in(library, TORCH_OLD_STRING_SYMBOL, NULL) ? TORCH_INPUTS_AT_OLD_STRING
									 : 0;
	return geometry_at && inputs_at;
}

static char *put_separator(char *at, size_t index)
{
	return index ? mempcpy(at, ", ", 2) : at;
}

static char *put_number(char *at, uint64_t number)
{
	char digits[20];
	size_t count = 0;

	do
		digits[count++] = (char)('0' + number % 10);
	while (number /= 10);
	while (count)
		*at++ = digits[--count];
	return at;
}

/* 0 for all but a tensor whose sizes are plain numbers. */
static size_t dimensions_of(const struct torch_value *value, const int64_t **sizes)
{
	const struct torch_geometry *geometry;

	if (value->tag != TORCH_TAG_TENSOR)
		return 0;
	geometry = (const void *)(value->payload + geometry_at);
	if (value->payload == undefined_tensor || policy_of(geometry) >= TORCH_POLICY_CUSTOM_SIZES)
		return 0;
	*sizes = geometry->dimensions > TORCH_INLINE_DIMENSIONS ? geometry->many_sizes : geometry->sizes;
	return geometry->dimensions;
}

/* It stops once it has passed `limit`. */
static char *put_shape(char *at, const char *limit, const struct torch_value *value)
{
	const int64_t *sizes = NULL;
	size_t dimensions = dimensions_of(value, &sizes);

	*at++ = '[';
	for (size_t i = 0; i < dimensions; i++) {
		if (at > limit)
			return at;
		at = put_number(put_separator(at, i), (uint64_t)sizes[i]);
	}
	*at++ = ']';
	return at;
}

bool torch_shapes_write(char text[SHAPES_TEXT_BYTES], const struct torch_record *record)
{
	const struct torch_inputs *inputs = (const void *)((const uint8_t *)record + inputs_at);
	const char *limit = text + SHAPES_TEXT_BYTES - ITEM_BYTES;
	char *at = text;

	*at++ = inputs->count ? '[' : '\0';
	for (size_t i = 0; i < inputs->count && at <= limit; i++)
		at = put_shape(put_separator(at, i), limit, &inputs->values[i]);
	memcpy(at, at > limit ? "..." : "]\0\0", sizeof("..."));
	return at <= limit;
}
