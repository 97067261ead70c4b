/*
 * libtorch_cpu.so as PyPI's wheels of 2.5 have it, with the old std::string. The offsets are what the
 * compiler gives for that release's headers, and owe nothing to abi/torch.h. interop/ has the real library.
 */
#include "torch_mock.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef INPUTS_AT
#define INPUTS_AT 184
#define STRING_SYMBOL "_ZN2at14RecordFunction6beforeESsl"
#endif

/* Too large for registers, so it is returned as a std::unique_ptr is, on either architecture. */
struct result {
	void (***context)(void *);
	void *unused[2];
};

struct callback {
	struct result (*start)(const struct mock_record *);
	void (*end)(const struct mock_record *, void *);
	double probability;
	bool flags[13];
};

struct tensor {
	uint64_t before[8], dimensions;
	int64_t sizes[5], strides[5];
	uint8_t between[22], policy;
};

struct mock_record {
	uint64_t words[INPUTS_AT / 8];
	const void *inputs;
	size_t input_count;
	struct {
		const void *payload;
		uint32_t tag;
	} values[3];
	struct tensor tensor;
	char *name;
	bool is_async;
	const struct callback *callback;
	void (***context)(void *);
};

static struct callback callbacks[4];
static size_t callback_count;

struct tensor undefined __asm__("_ZN3c1019UndefinedTensorImpl10_singletonE") = {
	.dimensions = 1, .strides = {1}, .policy = 4};
int since_2 __asm__("_ZN5torch8autograd16get_current_nodeEv");
int string_kind __asm__(STRING_SYMBOL);

uint64_t add(struct callback callback) __asm__("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
const char *name_of(const struct mock_record *record) __asm__("_ZNK2at14RecordFunction4nameEv");
bool is_async_of(const struct mock_record *record) __asm__("_ZNK2at14RecordFunction7isAsyncEv");

uint64_t add(struct callback callback)
{
	if (callback.probability != 1 || callback.flags[11] || callback.flags[12])
		abort();
	callbacks[callback_count] = callback;
	return ++callback_count;
}

const char *name_of(const struct mock_record *record)
{
	return record->name;
}

bool is_async_of(const struct mock_record *record)
{
	return record->is_async;
}

static void give_inputs(struct mock_record *record, int dimensions, const int64_t *sizes)
{
	record->tensor.dimensions = (uint64_t)dimensions;
	if (dimensions > 5)
		record->tensor.sizes[0] = (int64_t)sizes;
	else
		memcpy(record->tensor.sizes, sizes, (size_t)dimensions * sizeof(*sizes));
	record->values[0].payload = &record->tensor;
	record->values[2].payload = &undefined;
	record->values[0].tag = record->values[2].tag = 1;
	record->values[1].tag = 5;
	record->inputs = record->values;
	record->input_count = 3;
}

struct mock_record *torch_mock_begin(const char *name, int scope, int is_async, int dimensions,
				     const int64_t *sizes)
{
	struct mock_record *record = calloc(1, sizeof(*record));

	record->name = strdup(name);
	record->is_async = is_async;
	for (size_t i = 0; i < callback_count; i++) {
		if (!callbacks[i].flags[scope])
			continue;
		if (callbacks[i].flags[10] && dimensions)
			give_inputs(record, dimensions, sizes);
		record->callback = &callbacks[i];
		record->context = callbacks[i].start(record).context;
	}
	return record;
}

void torch_mock_end(struct mock_record *record)
{
	if (record->callback)
		record->callback->end(record, record->context);
	if (record->context)
		(*record->context)[1](record->context);
	free(record->name);
	free(record);
}
