/* NVTX's payload extension: how it attaches, and how a client describes the bytes that go with its events. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	NVTX_EXTENSION_PAYLOAD = 2,
	/* The upper byte of `compatibility`. The revisions so far differ only in how many slots they have. */
	NVTX_PAYLOAD_GENERATION = 1
};

/* As the `payload_type` of event attributes: their payload is the address of `payload_count` of nvtx_payload.
 */
#define NVTX_PAYLOAD_EXTENDED ((int32_t)0xdfbd0009)

struct nvtx_extension {
	uint16_t version;
	uint16_t size;
	uint16_t module;
	uint16_t compatibility;
	size_t segment_count;
	struct nvtx_segment {
		size_t id;
		size_t slot_count;
		void (**slots)(void);
	} * segments;
};

struct nvtx_payload {
	uint64_t type;
	size_t size; /* SIZE_MAX leaves it to the tool */
	const void *bytes;
};

/* Types are predefined, or the ids of schemas and enumerations. The client may choose those below 2^32. */
enum nvtx_type {
	NVTX_TYPE_CATEGORY = 68,
	NVTX_TYPE_COLOR = 69,
	NVTX_TYPE_TEXT = 75,
	NVTX_TYPE_UTF8,
	NVTX_TYPE_UTF16,
	NVTX_TYPE_UTF32,
	NVTX_TYPE_REGISTERED_TEXT = 80,
	NVTX_TYPE_REFERENCED = 1022,
	NVTX_TYPE_RAW,
	NVTX_FIRST_CLIENT_TYPE = 1 << 24
};

#define NVTX_FIRST_TOOL_TYPE ((uint64_t)1 << 32)

enum nvtx_field_flag {
	NVTX_FIELD_POINTER = 1 << 1,
	NVTX_FIELD_RELATIVE = 3 << 2, /* either kind of offset, in place of the value */
	NVTX_FIELD_ARRAY_MASK = 7 << 4,
	NVTX_ARRAY_FIXED = 1 << 4,
	NVTX_ARRAY_TERMINATED = 2 << 4,
	NVTX_ARRAY_LENGTH_IN_FIELD = 3 << 4,
	NVTX_FIELD_DEEP_COPY = 1 << 8,
	NVTX_FIELD_HIDDEN = 1 << 9,
	NVTX_FIELD_MESSAGE = 1 << 10
};

struct nvtx_field {
	uint64_t flags;
	uint64_t type;
	const char *name;
	const char *description;
	uint64_t detail; /* a length, or the index of the field that holds one */
	uint64_t offset; /* 0 for the next place that is aligned */
	const void *semantics;
	const void *reserved;
};

enum {
	NVTX_SCHEMA_STATIC = 1,
	NVTX_SCHEMA_DYNAMIC = 2
};

/* Bits of `given`, for the members that are optional. */
enum {
	NVTX_GIVES_NAME = 1 << 1,
	NVTX_SCHEMA_GIVES_SIZE = 1 << 6,
	NVTX_SCHEMA_GIVES_PACKING = 1 << 7,
	NVTX_SCHEMA_GIVES_ID = 1 << 8,
	NVTX_ENUM_GIVES_SIZE = 1 << 4,
	NVTX_ENUM_GIVES_ID = 1 << 5
};

struct nvtx_schema {
	uint64_t given;
	const char *name;
	uint64_t kind;
	uint64_t flags;
	const struct nvtx_field *fields;
	size_t field_count;
	size_t size;
	size_t packing;
	uint64_t id;
};

struct nvtx_enumerator {
	const char *name;
	uint64_t value;
	int8_t is_flag;
};

struct nvtx_enum {
	uint64_t given;
	const char *name;
	const struct nvtx_enumerator *items;
	size_t item_count;
	size_t size;
	uint64_t id;
};

_Static_assert(sizeof(struct nvtx_field) == 64 && sizeof(struct nvtx_enumerator) == 24, "NVTX's layout");
