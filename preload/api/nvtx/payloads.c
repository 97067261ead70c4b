#include "preload/api/nvtx/payloads.h"

#include "preload/api/nvtx/types.h"

#include <stdio.h>

enum {
	PAYLOADS_MAX = 16,
	ELEMENTS_MAX = 16,
	NESTING_MAX = 4,
	LENGTH_FIELDS = 32, /* of a struct, that can give an array its length */
	/* Values visited for one event. Hidden fields of nested arrays would otherwise multiply without end.
	 */
	STEPS_MAX = 1024
};

/* In place of an address: what came before had a size that we do not know. */
#define NOWHERE UINTPTR_MAX

struct walk {
	struct entry *entry;
	struct payload_space *space;
	unsigned steps;
	unsigned nesting;
	uint64_t last_number; /* of the value just read, in case it is a length */
	size_t key_bytes;
	char key[ARG_KEY_MAX_BYTES + 1];
};

/* Where a value is, and the flags of the field that it is, or lies in. */
struct place {
	uintptr_t at;
	uintptr_t limit;
	uint64_t flags;
};

static uintptr_t left_out(struct walk *walk)
{
	walk->entry->kind |= RECORD_TRUNCATED;
	return NOWHERE;
}

static uintptr_t after(uintptr_t at, uint64_t count, size_t size)
{
	return __builtin_mul_overflow(count, size, &size) || __builtin_add_overflow(at, size, &at) ? NOWHERE
												   : at;
}

static uintptr_t aligned(uintptr_t at, uintptr_t base, size_t alignment)
{
	return at == NOWHERE ? NOWHERE : after(at, 1, (alignment - (at - base) % alignment) % alignment);
}

static bool try_load(struct place place, size_t size, uint64_t *bits)
{
	*bits = 0;
	return after(place.at, 1, size) <= place.limit && nvtx_try_read(bits, place.at, size);
}

/* Returns the key's former size, to go back to. */
static size_t extend_key(struct walk *walk, const char *separator, const char *part)
{
	size_t before = walk->key_bytes;
	char *end = walk->key + before;

	if (before < ARG_KEY_MAX_BYTES - 1) {
		end = stpcpy(end, before ? separator : "");
		end = mempcpy(end, part, text_fit(part, (size_t)(walk->key + ARG_KEY_MAX_BYTES - end)));
	}
	walk->key_bytes = (size_t)(end - walk->key);
	return before;
}

static size_t extend_key_by_index(struct walk *walk, size_t index)
{
	size_t before = walk->key_bytes;
	char text[sizeof("payload[65535]")];

	snprintf(text, sizeof(text), "%s[%u]", before ? "" : "payload", (uint16_t)index);
	return extend_key(walk, "", text);
}

/* An `arg` without a key gets that of the field. */
static void add(struct walk *walk, struct place place, struct arg arg)
{
	bool keyed = arg.key_bytes;

	if (place.flags & NVTX_FIELD_HIDDEN)
		return;
	if (walk->entry->arg_count == ANNOTATIONS_MAX ||
	    (!keyed && walk->key_bytes > sizeof(walk->space->texts) - walk->space->text_bytes)) {
		left_out(walk);
		return;
	}
	if (!keyed && walk->key_bytes) {
		arg.key = memcpy(walk->space->texts + walk->space->text_bytes, walk->key, walk->key_bytes);
		arg.key_bytes = (uint8_t)walk->key_bytes;
		walk->space->text_bytes += walk->key_bytes;
	} else if (!keyed) {
		arg.key = "payload";
		arg.key_bytes = (uint8_t)strlen(arg.key);
	}
	walk->space->args[walk->entry->arg_count++] = arg;
}

/* The file keeps a range's name with its beginning, so an end cannot give one. */
static bool wants_name(const struct entry *entry)
{
	return !entry->name_bytes && !entry_is_pop(entry) && (entry->kind & RECORD_KIND_MASK) != RECORD_STOP;
}

static void add_text(struct walk *walk, struct place place, const char *text)
{
	struct arg arg = arg_string(place.flags & NVTX_FIELD_MESSAGE ? "message" : "", text);

	if (text[arg.bits])
		left_out(walk);
	if (place.flags & NVTX_FIELD_MESSAGE && wants_name(walk->entry)) {
		walk->entry->name = text;
		walk->entry->name_bytes = arg.bits;
	} else {
		add(walk, place, arg);
	}
}

/* It has `count` units or, if that is SIZE_MAX, ends with a zero. Returns the address after it. */
static uintptr_t read_text(struct walk *walk, struct place place, size_t unit, size_t count)
{
	size_t room = sizeof(walk->space->texts) - walk->space->text_bytes;
	size_t most = place.at < place.limit ? (place.limit - place.at) / unit : 0;
	char *text = walk->space->texts + walk->space->text_bytes;
	size_t length;

	most = most < count ? most : count;
	most = most < NVTX_TEXT_BYTES ? most : NVTX_TEXT_BYTES;
	length = nvtx_text_length(place.at, unit, most);
	if (length == SIZE_MAX || (count && !most) || !room)
		return left_out(walk);
	if (nvtx_narrow_units(text, room, (const void *)place.at, unit, length) < length)
		left_out(walk);
	walk->space->text_bytes += strlen(text) + 1;
	add_text(walk, place, text);
	if (count != SIZE_MAX)
		return after(place.at, count, unit);
	return length < most ? after(place.at, length + 1, unit) : NOWHERE;
}

static double half_to_double(uint64_t bits)
{
	uint64_t exponent = bits >> 10 & 0x1f;
	uint64_t fraction = bits & 0x3ff;
	double size = exponent == 0x1f ? (fraction ? __builtin_nan("") : __builtin_inf())
		      : exponent       ? (double)((fraction | 0x400) << (exponent - 1)) * 0x1p-24
				       : (double)fraction * 0x1p-24;

	return bits & 0x8000 ? -size : size;
}

static struct arg real_of(uint64_t bits, size_t size)
{
	float single;

	if (size == sizeof(double))
		return arg_make("", ARG_DOUBLE, bits);
	memcpy(&single, &bits, sizeof(single));
	return arg_double("", size == sizeof(single) ? single : half_to_double(bits));
}

static struct arg enumerator_of(const struct type *type, uint64_t bits, unsigned spare_bits)
{
	for (size_t i = 0; i < type->member_count; i++)
		if (type->members[i].name && type->members[i].detail << spare_bits == bits << spare_bits)
			return arg_string("", type->members[i].name);
	return arg_unsigned("", bits);
}

static struct arg scalar_of(uint8_t channel, const struct type *type, uint64_t bits)
{
	unsigned spare_bits = 64 - 8 * (unsigned)type->size;

	switch (type->kind) {
	case TYPE_SIGNED:
		return arg_signed("", (int64_t)(bits << spare_bits) >> spare_bits);
	case TYPE_REAL:
		return real_of(bits, type->size);
	case TYPE_BRAIN_FLOAT:
		return real_of(bits << 16, sizeof(float));
	case TYPE_ADDRESS:
		return arg_pointer("", bits);
	case TYPE_CATEGORY:
		return nvtx_category_arg(channel, (uint32_t)bits);
	case TYPE_COLOR:
		return nvtx_color_arg((uint32_t)bits);
	case TYPE_ENUM:
		return enumerator_of(type, bits, spare_bits);
	default:
		return arg_unsigned("", bits);
	}
}

static uintptr_t read_struct(struct walk *walk, struct place place, const struct type *type);

/* NOLINTBEGIN(misc-no-recursion): types nest, to NESTING_MAX. */
/* Like all that follow, it returns the address after what it read. */
static uintptr_t read_value(struct walk *walk, struct place place, const struct type *type)
{
	uint64_t bits;

	if (++walk->steps > STEPS_MAX || place.at == NOWHERE)
		return left_out(walk);
	if (type->kind == TYPE_STRUCT)
		return read_struct(walk, place, type);
	if (type->kind <= TYPE_OPAQUE || !try_load(place, type->size, &bits))
		left_out(walk);
	else if (type->kind != TYPE_REGISTERED_TEXT)
		add(walk, place, scalar_of(walk->entry->channel, type, walk->last_number = bits));
	else if (bits)
		read_text(walk, (struct place){bits, NOWHERE, place.flags}, 1, SIZE_MAX);
	return type->size ? after(place.at, 1, type->size) : NOWHERE;
}

/* As for a text, a `count` of SIZE_MAX means that a zero ends it. */
static uintptr_t read_array(struct walk *walk, struct place place, const struct type *type, size_t count)
{
	bool terminated = count == SIZE_MAX;
	uint64_t bits;

	if (terminated && (type->kind <= TYPE_OPAQUE || type->kind == TYPE_STRUCT))
		return left_out(walk);
	for (size_t i = 0; i < count; i++) {
		size_t key_bytes;

		if (terminated && try_load(place, type->size, &bits) && !bits)
			return after(place.at, 1, type->size);
		if (i == ELEMENTS_MAX) {
			left_out(walk);
			return type->size ? after(place.at, count - i, type->size) : NOWHERE;
		}
		key_bytes = extend_key_by_index(walk, i);
		place.at = read_value(walk, place, type);
		walk->key_bytes = key_bytes;
	}
	return place.at;
}

/* `lengths` are the numbers in the fields before this one, or NOWHERE. */
static uintptr_t read_content(struct walk *walk, struct place place, const struct member *field,
			      const struct type *type, const uint64_t lengths[LENGTH_FIELDS])
{
	uint64_t shape = field->flags & NVTX_FIELD_ARRAY_MASK;
	bool is_text = type->kind == TYPE_CHARACTER;
	size_t count = field->detail;

	if (!shape && !is_text)
		return read_value(walk, place, type);
	if (shape == NVTX_ARRAY_LENGTH_IN_FIELD && count < LENGTH_FIELDS && lengths[count] != NOWHERE)
		count = lengths[count];
	else if (!count && (!shape || shape == NVTX_ARRAY_TERMINATED))
		count = SIZE_MAX;
	else if (shape && shape != NVTX_ARRAY_FIXED)
		return left_out(walk);
	return is_text ? read_text(walk, place, type->size, count) : read_array(walk, place, type, count);
}

static uintptr_t read_field(struct walk *walk, struct place place, const struct member *field,
			    const struct type *type, const uint64_t lengths[LENGTH_FIELDS])
{
	uint64_t target;

	if (field->flags & NVTX_FIELD_RELATIVE)
		return left_out(walk);
	if (!field_is_pointer(field, type))
		return read_content(walk, place, field, type, lengths);
	if (!try_load(place, sizeof(target), &target))
		return left_out(walk);
	/* Other memory may be a device's, and move if we touch it. */
	if (type->kind != TYPE_CHARACTER && !(field->flags & NVTX_FIELD_DEEP_COPY))
		add(walk, place, arg_pointer("", target));
	else if (target)
		read_content(walk, (struct place){target, NOWHERE, place.flags}, field, type, lengths);
	return after(place.at, 1, sizeof(target));
}

/* A struct of one field within another only wraps a value, and adds nothing to its key. */
static size_t extend_key_by_field(struct walk *walk, const struct type *type, size_t index)
{
	const char *name = type->members[index].name;

	if (type->member_count == 1 && (walk->key_bytes || !name))
		return walk->key_bytes;
	return name ? extend_key(walk, ".", name) : extend_key_by_index(walk, index);
}

static uintptr_t read_struct(struct walk *walk, struct place place, const struct type *type)
{
	uint64_t lengths[LENGTH_FIELDS];
	uintptr_t end = place.at;

	if (walk->nesting == NESTING_MAX)
		return left_out(walk);
	walk->nesting++;
	memset(lengths, 0xff, sizeof(lengths));
	for (size_t i = 0; i < type->member_count && walk->steps++ < STEPS_MAX; i++) {
		const struct member *field = &type->members[i];
		const struct type inner = nvtx_type(walk->entry->channel, field->type);
		uintptr_t at = field->offset ? after(place.at, 1, field->offset)
					     : aligned(end, place.at, field_alignment(type, field, &inner));
		size_t key_bytes = extend_key_by_field(walk, type, i);

		walk->last_number = NOWHERE;
		end = read_field(
			walk,
			(struct place){at, place.limit, field->flags | (place.flags & NVTX_FIELD_HIDDEN)},
			field, &inner, lengths);
		if (i < LENGTH_FIELDS && !(field->flags & NVTX_FIELD_ARRAY_MASK))
			lengths[i] = walk->last_number;
		walk->key_bytes = key_bytes;
	}
	walk->nesting--;
	if (type->lacks_members || walk->steps > STEPS_MAX)
		end = left_out(walk);
	return type->size ? after(place.at, 1, type->size) : aligned(end, place.at, type->alignment);
}
/* NOLINTEND(misc-no-recursion) */

/* Returns the name of its schema, if that has one. */
static const char *read_payload(struct walk *walk, const struct nvtx_payload *payload)
{
	const struct type type = nvtx_type(walk->entry->channel, payload->type);
	uintptr_t at = (uintptr_t)payload->bytes;
	struct place place = {.at = at, .limit = after(at, 1, payload->size)};

	/* A bare text is all that its event has to go by. */
	if ((type.kind == TYPE_CHARACTER || type.kind == TYPE_REGISTERED_TEXT) && wants_name(walk->entry))
		place.flags = NVTX_FIELD_MESSAGE;
	if (type.kind == TYPE_CHARACTER)
		read_text(walk, place, type.size, SIZE_MAX);
	else if (payload->type != NVTX_TYPE_RAW && payload->type != NVTX_TYPE_REFERENCED)
		read_value(walk, place, &type);
	return type.name;
}

void payloads_read(struct entry *entry, struct payload_space *space, const struct nvtx_payload *payloads,
		   size_t count)
{
	struct walk walk = {.entry = entry, .space = space};
	const char *schema_name = NULL;
	struct nvtx_payload payload;
	KEEP_ERRNO();

	for (size_t i = 0; i < count; i++) {
		const char *name;

		if (i == PAYLOADS_MAX ||
		    !nvtx_try_read(&payload, (uintptr_t)payloads + i * sizeof(payload), sizeof(payload))) {
			left_out(&walk);
			break;
		}
		name = read_payload(&walk, &payload);
		schema_name = schema_name ?: name;
	}
	if (schema_name && wants_name(entry))
		add_text(&walk, (struct place){.flags = NVTX_FIELD_MESSAGE}, schema_name);
}
