/* NVTX's injection interface: how a client hands its table of function pointers to a tool. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"

enum {
	NVTX_TABLE_CALLBACKS = 1,
	NVTX_MODULE_CORE = 1,
	NVTX_MODULE_DOMAINS = 5,
	NVTX_COLOR_ARGB = 1,
	NVTX_NO_TRACKING = -2
};

enum nvtx_payload_type {
	NVTX_PAYLOAD_U64 = 1,
	NVTX_PAYLOAD_I64,
	NVTX_PAYLOAD_DOUBLE,
	NVTX_PAYLOAD_U32,
	NVTX_PAYLOAD_I32,
	NVTX_PAYLOAD_FLOAT
};

enum nvtx_message_type {
	NVTX_MESSAGE_TEXT = 1,
	NVTX_MESSAGE_WIDE,
	NVTX_MESSAGE_REGISTERED
};

struct nvtx_attributes {
	uint16_t version;
	uint16_t size;
	uint32_t category;
	int32_t color_type;
	uint32_t color;
	int32_t payload_type;
	int32_t payload_count; /* of an extended payload */
	union {
		uint64_t u64;
		int64_t i64;
		double f64;
		uint32_t u32;
		int32_t i32;
		float f32;
	} payload;
	int32_t message_type;
	const void *message;
};

typedef void (*nvtx_handler)(void);

struct nvtx_callbacks {
	size_t size;
	int (*get_module)(int module, nvtx_handler ***slots, unsigned *count);
};

_Static_assert(sizeof(struct nvtx_attributes) == 48, "NVTX's layout");
