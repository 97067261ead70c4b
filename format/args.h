/*
 * Typed arguments. They have one encoding, in rings, chunks and notes alike: a type byte, a key size
 * byte, the key, then eight bytes of value or, for a string, a 16-bit size and the text.
 */
#pragma once

#include "common/basics.h"

enum {
	ARG_KEY_MAX_BYTES = 255,
	ARG_TEXT_MAX_BYTES = 4096
};

enum arg_type {
	ARG_STRING = 1,
	ARG_SIGNED,
	ARG_UNSIGNED,
	ARG_DOUBLE,
	ARG_POINTER,
	ARG_BOOL,
	/*
	 * These have no key, come first, and are not shown. A task's range begins with both; a push or a mark
	 * may have either, and a stop the first, which replaces that of its start.
	 */
	ARG_TASK,      /* what tells the running task from the others that live at that time */
	ARG_TASK_RANGE /* the id of the task's range that this lies in, or in which its task was made */
};

enum {
	TASK_ARG_BYTES = 10,
	/* As a range's ARG_TASK: it has a parent and children, but is not given whatever a task pushes. */
	TASK_NONE = 1
};

struct arg {
	const char *key;
	const char *text;
	uint64_t bits; /* the value; for a string, its size */
	uint8_t key_bytes;
	uint8_t type;
};

static ALWAYS_INLINE struct arg arg_make(const char *key, enum arg_type type, uint64_t bits)
{
	size_t key_bytes = __builtin_constant_p(strlen(key)) ? strlen(key) : text_fit(key, ARG_KEY_MAX_BYTES);

	return (struct arg){.key = key, .bits = bits, .key_bytes = (uint8_t)key_bytes, .type = type};
}

static ALWAYS_INLINE struct arg arg_signed(const char *key, int64_t value)
{
	return arg_make(key, ARG_SIGNED, (uint64_t)value);
}

static ALWAYS_INLINE struct arg arg_unsigned(const char *key, uint64_t value)
{
	return arg_make(key, ARG_UNSIGNED, value);
}

static ALWAYS_INLINE struct arg arg_pointer(const char *key, uintptr_t value)
{
	return arg_make(key, ARG_POINTER, value);
}

static ALWAYS_INLINE struct arg arg_bool(const char *key, bool value)
{
	return arg_make(key, ARG_BOOL, value);
}

static ALWAYS_INLINE struct arg arg_double(const char *key, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return arg_make(key, ARG_DOUBLE, bits);
}

static ALWAYS_INLINE struct arg arg_string(const char *key, const char *text)
{
	struct arg arg = arg_make(key, ARG_STRING, text ? text_fit(text, ARG_TEXT_MAX_BYTES) : 0);

	arg.text = text ? text : "";
	return arg;
}

static ALWAYS_INLINE size_t arg_size(const struct arg *arg)
{
	return 2 + (size_t)arg->key_bytes + (arg->type == ARG_STRING ? 2 + arg->bits : 8);
}

static ALWAYS_INLINE uint8_t *arg_write(uint8_t *out, const struct arg *arg)
{
	out[0] = arg->type;
	out[1] = arg->key_bytes;
	memcpy(out + 2, arg->key, arg->key_bytes);
	out += 2 + arg->key_bytes;
	if (arg->type != ARG_STRING) {
		memcpy(out, &arg->bits, 8);
		return out + 8;
	}
	memcpy(out, &arg->bits, 2);
	memcpy(out + 2, arg->text, arg->bits);
	return out + 2 + arg->bits;
}

/* Takes the argument at `*at` from untrusted bytes. Neither its key nor its text is terminated. */
static inline bool arg_read(const uint8_t **at, const uint8_t *end, struct arg *arg)
{
	const uint8_t *in = *at;

	if (!in || end - in < 4 || end - in < 4 + in[1])
		return false;
	*arg = (struct arg){.key = (const char *)in + 2, .key_bytes = in[1], .type = in[0]};
	in += 2 + in[1];
	if (arg->type == ARG_STRING) {
		memcpy(&arg->bits, in, 2);
		arg->text = (const char *)in + 2;
	} else if (end - in >= 8) {
		memcpy(&arg->bits, in, 8);
	}
	if (arg_size(arg) > (size_t)(end - *at))
		return false;
	*at += arg_size(arg);
	return true;
}

static inline bool arg_is(const struct arg *arg, const char *key)
{
	return arg->key_bytes == strlen(key) && !memcmp(arg->key, key, arg->key_bytes);
}
