#include "preload/api/nvtx/types.h"

#include "format/args.h"

#include <limits.h>
#include <stdatomic.h>

enum {
	BUCKETS = 256
};

/* clang-format off */
#define INTEGERS(bytes) {TYPE_SIGNED, bytes}, {TYPE_UNSIGNED, bytes}
static const struct {
	uint8_t kind;
	uint8_t size;
} predefined[] = {
	/* C's char, short, int, long and long long; then those of exact widths. */
	[1] = {CHAR_MIN ? TYPE_SIGNED : TYPE_UNSIGNED, 1}, {TYPE_UNSIGNED, 1},
	INTEGERS(2), INTEGERS(4), INTEGERS(8), INTEGERS(8),
	[11] = INTEGERS(1), INTEGERS(2), INTEGERS(4), INTEGERS(8),
	/* float, double, long double, size_t, an address, and four kinds of character. */
	[19] = {TYPE_REAL, 4}, {TYPE_REAL, 8}, {TYPE_OPAQUE, 16}, {TYPE_UNSIGNED, 8}, {TYPE_ADDRESS, 8},
	[24] = {TYPE_UNSIGNED, 4}, {TYPE_UNSIGNED, 1}, {TYPE_UNSIGNED, 2}, {TYPE_UNSIGNED, 4},
	/* A byte, and 128-bit integers. */
	[32] = {TYPE_UNSIGNED, 1}, {TYPE_OPAQUE, 16}, {TYPE_OPAQUE, 16},
	/* Floats of exact widths, BF16 and TF32. */
	[42] = {TYPE_REAL, 2}, {TYPE_REAL, 4}, {TYPE_REAL, 8}, {TYPE_OPAQUE, 16},
	[50] = {TYPE_BRAIN_FLOAT, 2}, [52] = {TYPE_REAL, 4},
	[NVTX_TYPE_CATEGORY] = {TYPE_CATEGORY, 4}, [NVTX_TYPE_COLOR] = {TYPE_COLOR, 4},
	/* The ids of a scope, a process and a thread. */
	[70] = {TYPE_UNSIGNED, 8}, {TYPE_UNSIGNED, 4}, {TYPE_UNSIGNED, 8}, {TYPE_UNSIGNED, 4}, {TYPE_UNSIGNED, 8},
	[NVTX_TYPE_TEXT] = {TYPE_CHARACTER, 1}, [NVTX_TYPE_UTF8] = {TYPE_CHARACTER, 1},
	[NVTX_TYPE_UTF16] = {TYPE_CHARACTER, 2}, [NVTX_TYPE_UTF32] = {TYPE_CHARACTER, 4},
	[NVTX_TYPE_REGISTERED_TEXT] = {TYPE_REGISTERED_TEXT, 8}};
/* clang-format on */

/* Lists of these only grow, at the head. Each exchange that adds one pairs with the loads of that head. */
struct registered {
	struct registered *next;
	uint64_t id;
	uint8_t channel;
	uint64_t digest; /* of its description, so that registering it again takes no memory */
	struct type type;
	struct member members[];
};

static _Atomic(struct registered *) types[BUCKETS];

/* An id that the client chose holds within its domain, and one of ours everywhere. */
static const struct registered *find(uint8_t channel, uint64_t id)
{
	const struct registered *known = atomic_load(&types[id % BUCKETS]);

	while (known && (known->id != id || (id < NVTX_FIRST_TOOL_TYPE && known->channel != channel)))
		known = known->next;
	return known;
}

struct type nvtx_type(uint8_t channel, uint64_t id)
{
	const struct registered *known;

	if (id < COUNT_OF(predefined))
		return (struct type){.kind = predefined[id].kind,
				     .size = predefined[id].size,
				     .alignment = predefined[id].size ?: 1};
	known = find(channel, id);
	return known ? known->type : (struct type){.alignment = 1};
}

static const char *keep_name(const char *name)
{
	char copy[ARG_KEY_MAX_BYTES + 2] = "";
	size_t length = nvtx_text_length((uintptr_t)name, 1, sizeof(copy) - 1);

	return length && length != SIZE_MAX ? nvtx_keep(memcpy(copy, name, length)) : NULL;
}

static bool try_read_member(const struct type *type, const void *given, size_t index, struct member *member)
{
	struct nvtx_enumerator item;
	struct nvtx_field field;

	if (type->kind == TYPE_ENUM) {
		if (!nvtx_try_read(&item, (uintptr_t)given + index * sizeof(item), sizeof(item)))
			return false;
		*member = (struct member){.name = keep_name(item.name), .detail = item.value};
		return true;
	}
	if (!nvtx_try_read(&field, (uintptr_t)given + index * sizeof(field), sizeof(field)))
		return false;
	*member = (struct member){keep_name(field.name), field.flags, field.type, field.detail, field.offset};
	return true;
}

static uint64_t mix(uint64_t digest, const void *words, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		digest = (digest ^ load_word((const char *)words + at)) * 0x9e3779b97f4a7c15ULL;
		digest ^= digest >> 32;
	}
	return digest;
}

/* 0 if the members cannot be read. Equal names have one address, once they are kept. */
static uint64_t digest_of(uint8_t channel, const struct type *type, const void *members)
{
	const uint64_t head[] = {channel, type->kind, type->size, type->packing, (uintptr_t)type->name};
	uint64_t digest = mix(0, head, sizeof(head));
	struct member member;

	for (size_t i = 0; i < type->member_count; i++) {
		if (!try_read_member(type, members, i, &member))
			return 0;
		digest = mix(digest, &member, sizeof(member));
	}
	return digest >> 1 | NVTX_FIRST_TOOL_TYPE;
}

static void align_to_fields(uint8_t channel, struct type *type)
{
	for (size_t i = 0; type->kind != TYPE_ENUM && i < type->member_count; i++) {
		struct type inner = nvtx_type(channel, type->members[i].type);
		size_t alignment = field_alignment(type, &type->members[i], &inner);

		type->alignment = alignment > type->alignment ? alignment : type->alignment;
	}
}

static uint64_t add(uint8_t channel, uint64_t chosen_id, struct type type, const void *members)
{
	const struct registered *known;
	struct registered *fresh;
	uint64_t digest;
	uint64_t id;

	type.lacks_members = type.member_count > FIELDS_MAX;
	type.member_count = type.lacks_members ? FIELDS_MAX : type.member_count;
	digest = digest_of(channel, &type, members);
	id = chosen_id >= NVTX_FIRST_CLIENT_TYPE && chosen_id < NVTX_FIRST_TOOL_TYPE ? chosen_id : digest;
	if (!digest || ((known = find(channel, id)) && known->digest == digest))
		return digest ? id : 0;
	fresh = nvtx_allocate(sizeof(*fresh) + type.member_count * sizeof(struct member));
	if (!fresh)
		return 0;
	type.members = fresh->members;
	for (size_t i = 0; i < type.member_count; i++)
		try_read_member(&type, members, i, &fresh->members[i]);
	align_to_fields(channel, &type);
	*fresh = (struct registered){atomic_load(&types[id % BUCKETS]), id, channel, digest, type};
	while (!atomic_compare_exchange_weak(&types[id % BUCKETS], &fresh->next, fresh))
		continue;
	return id;
}

uint64_t nvtx_register_schema(uint8_t channel, const struct nvtx_schema *given)
{
	struct nvtx_schema schema;
	struct type type = {.alignment = 1};

	if (!nvtx_try_read(&schema, (uintptr_t)given, sizeof(schema)) || !schema.kind || !schema.field_count)
		return 0;
	/* The other kinds are unions. */
	type.kind = schema.kind <= NVTX_SCHEMA_DYNAMIC ? TYPE_STRUCT : TYPE_OPAQUE;
	type.size =
		schema.given & NVTX_SCHEMA_GIVES_SIZE && schema.kind != NVTX_SCHEMA_DYNAMIC ? schema.size : 0;
	type.packing = schema.given & NVTX_SCHEMA_GIVES_PACKING ? schema.packing : 0;
	type.name = schema.given & NVTX_GIVES_NAME ? keep_name(schema.name) : NULL;
	type.member_count = schema.field_count;
	return add(channel, schema.given & NVTX_SCHEMA_GIVES_ID ? schema.id : 0, type, schema.fields);
}

uint64_t nvtx_register_enum(uint8_t channel, const struct nvtx_enum *given)
{
	struct nvtx_enum list;
	struct type type = {.kind = TYPE_ENUM};

	if (!nvtx_try_read(&list, (uintptr_t)given, sizeof(list)))
		return 0;
	type.size = type.alignment = list.given & NVTX_ENUM_GIVES_SIZE ? list.size : sizeof(int);
	type.member_count = list.item_count;
	if (!type.size || type.size > sizeof(uint64_t))
		return 0;
	return add(channel, list.given & NVTX_ENUM_GIVES_ID ? list.id : 0, type, list.items);
}
