/* NVTX's texts: wide ones, and those that the program hands over once and refers to later. */
#include "common/buffer.h"
#include "preload/api/nvtx/nvtx.h"
#include "runtime/say.h"
#include "runtime/system.h"

#include <sys/mman.h>

enum {
	ARENA_BYTES = 256 * 1024,
	BUCKETS = 1024,
	/* Sharing a copy only saves memory, so it is not worth a long search. */
	SHARING_STEPS = 16,
	UTF8_MAX_BYTES = 4,
	REPLACEMENT_CHARACTER = 0xfffd
};

struct arena {
	_Atomic size_t used;
	char bytes[ARENA_BYTES - sizeof(size_t)];
};

/* Lists of these only grow, at the head. Each exchange that adds one pairs with the loads of that head. */
struct kept {
	struct kept *next;
	uint64_t key;
	char text[];
};

static _Atomic(struct kept *) strings[BUCKETS];
static _Atomic(struct kept *) category_names[BUCKETS];

static char *put_utf8(char *out, uint32_t point)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	int more;

	if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		point = REPLACEMENT_CHARACTER;
	more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	*out++ = (char)(leads[more] | point >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return out;
}

static uint32_t unit_at(const void *text, size_t unit, size_t index)
{
	uint32_t value = 0;

	memcpy(&value, (const char *)text + index * unit, unit);
	return value;
}

size_t nvtx_narrow_units(char *out, size_t capacity, const void *text, size_t unit, size_t length)
{
	char *at = out;
	size_t done = 0;

	if (unit == 1) {
		done = length < capacity ? length : capacity - 1;
		at = done ? mempcpy(at, text, done) : at;
	}
	for (; done < length && at + UTF8_MAX_BYTES < out + capacity; done++) {
		uint32_t point = unit_at(text, unit, done);
		uint32_t next = unit == 2 && done + 1 < length ? unit_at(text, unit, done + 1) : 0;

		/* A pair of surrogates. */
		if (point >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10) {
			point = 0x10000 + ((point & 0x3ff) << 10 | (next & 0x3ff));
			done++;
		}
		at = put_utf8(at, point);
	}
	*at = '\0';
	return done;
}

const char *nvtx_narrow(char *out, const wchar_t *text)
{
	nvtx_narrow_units(out, NVTX_TEXT_BYTES, text, sizeof(*text),
			  text ? wcsnlen(text, NVTX_TEXT_BYTES) : 0);
	return out;
}

void *nvtx_allocate(size_t bytes)
{
	static _Atomic(struct arena *) current;
	KEEP_ERRNO();

	bytes = round_to_words(bytes);
	for (;;) {
		/* Pairs with the exchange below. */
		struct arena *arena = atomic_load(&current);
		size_t start = arena ? atomic_fetch_add(&arena->used, bytes) : ARENA_BYTES;
		struct arena *fresh;

		if (arena && start + bytes <= sizeof(arena->bytes))
			return arena->bytes + start;
		fresh = memory_map(sizeof(*fresh));
		if (!fresh) {
			say_once(
				"no memory for what NVTX registers: some names and payloads will be missing");
			return NULL;
		}
		if (!atomic_compare_exchange_strong(&current, &arena, fresh))
			munmap(fresh, sizeof(*fresh));
	}
}

static const char *add(_Atomic(struct kept *) *head, uint64_t key, const char *text)
{
	size_t size = strnlen(text, NVTX_TEXT_BYTES - 1);
	struct kept *kept = nvtx_allocate(sizeof(*kept) + size + 1);

	if (!kept)
		return NULL;
	kept->key = key;
	memcpy(kept->text, text, size);
	kept->next = atomic_load(head);
	while (!atomic_compare_exchange_weak(head, &kept->next, kept))
		continue;
	return kept->text;
}

static bool is_copy_of(const char *copy, const char *text)
{
	return copy && !strncmp(copy, text, NVTX_TEXT_BYTES - 1);
}

const char *nvtx_keep(const char *text)
{
	uint64_t key = hash_text(text, 0);
	struct kept *kept = atomic_load(&strings[key % BUCKETS]);

	for (int step = 0; kept && step < SHARING_STEPS; step++, kept = kept->next)
		if (kept->key == key && is_copy_of(kept->text, text))
			return kept->text;
	return add(&strings[key % BUCKETS], key, text);
}

static uint64_t category_key(uint8_t channel, uint32_t category)
{
	return (uint64_t)channel << 32 | category;
}

static const char *category_name(uint8_t channel, uint32_t category)
{
	struct kept *kept = atomic_load(&category_names[category % BUCKETS]);

	while (kept && kept->key != category_key(channel, category))
		kept = kept->next;
	return kept ? kept->text : NULL;
}

void nvtx_name_category(uint8_t channel, uint32_t category, const char *name)
{
	if (name && !is_copy_of(category_name(channel, category), name))
		add(&category_names[category % BUCKETS], category_key(channel, category), name);
}

struct arg nvtx_category_arg(uint8_t channel, uint32_t category)
{
	const char *name = category_name(channel, category);

	return name ? arg_string("category", name) : arg_unsigned("category", category);
}
