/*
 * PyTorch's observer of operators, at::RecordFunction, as C sees it. None of this is a stable ABI: it holds
 * for the releases that preload/api/torch/attach.c accepts, on x86-64 and AArch64 alike.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In libtorch_cpu.so. These are spelled the same under each C++ library and ABI. */
#define TORCH_ADD_CALLBACK_SYMBOL "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"
#define TORCH_REMOVE_CALLBACK_SYMBOL "_ZN2at14removeCallbackEm"
#define TORCH_NAME_SYMBOL "_ZNK2at14RecordFunction4nameEv"
#define TORCH_IS_ASYNC_SYMBOL "_ZNK2at14RecordFunction7isAsyncEv"
/* From 2.7 on: a function that gives the major version in the top byte, and the minor in the next. */
#define TORCH_VERSION_SYMBOL "aoti_torch_abi_version"
/* A function that 1.13 lacks, and that 2.0 to 2.6 have. */
#define TORCH_SINCE_2_SYMBOL "_ZN5torch8autograd16get_current_nodeEv"
/* One of these tells which std::string the library was built with. PyPI's wheels had the old one until 2.6.
 */
#define TORCH_NEW_STRING_SYMBOL "_ZN2at11show_configB5cxx11Ev"
#define TORCH_OLD_STRING_SYMBOL "_ZN2at14RecordFunction6beforeESsl"
/* In libc10.so: the one tensor that is undefined. */
#define TORCH_UNDEFINED_SYMBOL "_ZN3c1019UndefinedTensorImpl10_singletonE"

enum {
	TORCH_SCOPE_USER = 7, /* record_function; the others are operators and functions of several kinds */
	TORCH_SCOPE_COUNT = 10
};

struct torch_record;

/* The start of what one callback hands the other. PyTorch owns it, and deletes it through this table. */
struct torch_context {
	const struct torch_destructors {
		void (*destroy)(struct torch_context *context);
		void (*destroy_and_free)(struct torch_context *context);
	} * destructors;
};

/*
 * It returns a std::unique_ptr, which C cannot: the caller gives the address for the result. On x86-64 that
 * is a first parameter, which is also returned. On AArch64 it is in x8, and the record is in x0.
 */
typedef struct torch_context **torch_start_function(struct torch_context **result,
						    const struct torch_record *record);

/* Passed by value. */
struct torch_callback {
	torch_start_function *start;
	void (*end)(const struct torch_record *record, struct torch_context *context);
	double probability;
	bool scopes[TORCH_SCOPE_COUNT];
	bool needs_inputs;
	bool needs_outputs;
	bool needs_ids;
};

/* Where a record has its struct torch_inputs. A std::string comes before them. */
enum {
	TORCH_INPUTS_AT_NEW_STRING = 208,
	TORCH_INPUTS_AT_OLD_STRING = 184
};

enum {
	TORCH_TAG_TENSOR = 1
};

struct torch_inputs {
	const struct torch_value {
		const uint8_t *payload;
		uint32_t tag;
	} * values;
	size_t count;
};

enum {
	TORCH_INLINE_DIMENSIONS = 5,
	TORCH_POLICY_SHIFT = 2,
	TORCH_POLICY_MASK = 3,
	TORCH_POLICY_CUSTOM_STRIDES = 1,
	TORCH_POLICY_CUSTOM_SIZES =
		2 /* they are symbolic, ragged or computed in Python, and not stored here */
};

/* Part of a tensor. What comes before it shrinks from release to release. */
struct torch_geometry {
	size_t dimensions;
	union {
		const int64_t *many_sizes;
		struct {
			int64_t sizes[TORCH_INLINE_DIMENSIONS];
			int64_t strides[TORCH_INLINE_DIMENSIONS];
		};
	};
	int64_t storage_offset;
	int64_t elements;
	uint8_t type_and_flags[6];
	uint8_t policy; /* in the bits that the constants above select */
};
