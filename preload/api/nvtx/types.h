/* The types of NVTX's payloads: those that it predefines, and our copies of those that a program registers.
 */
#pragma once

#include "preload/api/nvtx/nvtx.h"

enum {
	FIELDS_MAX = 256
};

enum type_kind {
	TYPE_UNKNOWN,
	TYPE_OPAQUE, /* we know only its size */
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_REAL,
	TYPE_BRAIN_FLOAT,
	TYPE_ADDRESS,
	TYPE_CHARACTER, /* of a string */
	TYPE_REGISTERED_TEXT,
	TYPE_CATEGORY,
	TYPE_COLOR,
	TYPE_ENUM,
	TYPE_STRUCT
};

/* A field of a struct, or an enumerator, whose value is `detail`. */
struct member {
	const char *name; /* may be NULL */
	uint64_t flags;
	uint64_t type;
	uint64_t detail;
	uint64_t offset;
};

struct type {
	enum type_kind kind;
	size_t size; /* 0 if only a walk through the fields can tell */
	size_t alignment;
	size_t packing; /* the most that a field is aligned */
	const char *name;
	const struct member *members;
	size_t member_count;
	bool lacks_members; /* it had more than FIELDS_MAX */
};

/* A string with no length of any kind is a `char *`. */
static inline bool field_is_pointer(const struct member *field, const struct type *type)
{
	return field->flags & NVTX_FIELD_POINTER ||
	       (type->kind == TYPE_CHARACTER && !field->detail && !(field->flags & NVTX_FIELD_ARRAY_MASK));
}

static inline size_t field_alignment(const struct type *outer, const struct member *field,
				     const struct type *type)
{
	size_t natural = field_is_pointer(field, type) ? sizeof(void *) : type->alignment;

	return outer->packing && outer->packing < natural ? outer->packing : natural;
}

struct type nvtx_type(uint8_t channel, uint64_t id);
/* Both return the id, or 0 if the description cannot be used. */
uint64_t nvtx_register_schema(uint8_t channel, const struct nvtx_schema *given);
uint64_t nvtx_register_enum(uint8_t channel, const struct nvtx_enum *given);
