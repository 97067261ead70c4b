/* The exports behind libtrace/libtrace.h. */
#include "preload/hook/calls.h"
#include "preload/record/listener.h"
#include "preload/record/tasks.h"

_Static_assert((int)LIBTRACE_VALUE_STRING == ARG_STRING && (int)LIBTRACE_VALUE_SIGNED == ARG_SIGNED &&
		       (int)LIBTRACE_VALUE_UNSIGNED == ARG_UNSIGNED &&
		       (int)LIBTRACE_VALUE_DOUBLE == ARG_DOUBLE &&
		       (int)LIBTRACE_VALUE_POINTER == ARG_POINTER && (int)LIBTRACE_VALUE_BOOL == ARG_BOOL,
	       "public types are stored as they are");

static ALWAYS_INLINE bool read_value(const void *array, size_t index, struct arg *arg)
{
	const struct libtrace_value *value = (const struct libtrace_value *)array + index;

	*arg = (struct arg){.key = value->key,
			    .type = (uint8_t)value->type,
			    .text = value->as.string,
			    .bits = value->as.bits};
	return value->key && value->type >= ARG_STRING && value->type <= ARG_BOOL;
}

void libtrace_emit(int action, const char *name, const struct libtrace_value *values, size_t count)
{
	static const uint8_t kinds[] = {[LIBTRACE_EMIT_BEGIN] = RECORD_PUSH,
					[LIBTRACE_EMIT_END] = RECORD_POP_ARGS,
					[LIBTRACE_EMIT_MARK] = RECORD_MARK,
					[LIBTRACE_EMIT_COUNTER] = RECORD_COUNTER};

	if (action >= LIBTRACE_EMIT_BEGIN && action <= LIBTRACE_EMIT_COUNTER)
		annotated_record(
			(struct annotated){kinds[action], CATEGORY_USER, CALLER, name, values, count},
			read_value);
}

uint64_t libtrace_emit_start(const char *name, const struct libtrace_value *values, size_t count)
{
	uint64_t id = user_range_id();

	annotated_record_generally(
		&(struct annotated){RECORD_START, CATEGORY_USER, CALLER, name, values, values ? count : 0},
		read_value, id);
	return id;
}

void libtrace_emit_stop(uint64_t id)
{
	event_record(&(struct entry){.kind = RECORD_STOP, .channel = CATEGORY_USER, .values = {id}});
}

/* No part of the public API: see record/listener.h. NULL removes the listener. False if it does not fit. */
bool libtrace_listen(const void *given)
{
	if (given && ((const struct listener *)given)->version != LISTENER_VERSION)
		return false;
	/* Pairs with listener_to(): a thread that has read the new epoch sees it, and opens no fast path. */
	atomic_store(&listener, given);
	epoch_renew();
	return true;
}
