/*
 * The omnitrace user API. The real library keeps the table of callbacks and gets every call. A program that
 * asks for the former table gets relays, which record and pass the call on. Where calls nest through hooks,
 * the innermost of ours records, since it has the hook's name and annotations.
 */
#include "preload/hook/library.h"
#include "preload/record/channels.h"
#include "preload/record/named.h"
#include "runtime/say.h"

enum {
	RELAY_LIMIT = 8
};

/* A callback that takes fewer parameters ignores the rest. */
typedef int (*callback)(const char *name, const void *annotations, size_t count);

struct relay {
	_Atomic(function) target; /* NULL where nobody else was bound */
	_Atomic uint8_t channel;
};

static struct relay relays[OMNITRACE_OPERATIONS][RELAY_LIMIT];
static _Atomic uint64_t relay_keys[OMNITRACE_OPERATIONS][RELAY_LIMIT];
static atomic_bool configured;

/* What the thread has recorded. A signal handler's whole region leaves the depth as it was. */
static THREAD_LOCAL struct {
	unsigned depth;
	unsigned marks;
} tally;

#define READ_AS(type, make)                                         \
	{                                                           \
		type number;                                        \
		memcpy(&number, annotation->value, sizeof(number)); \
		*arg = make("", number);                            \
		break;                                              \
	}

static ALWAYS_INLINE bool read_annotation(const void *array, size_t index, struct arg *arg)
{
	const struct omnitrace_annotation *annotation = (const struct omnitrace_annotation *)array + index;

	if (!annotation->name || !annotation->value)
		return false;
	/* clang-format off */
	switch (annotation->type) {
	case OMNITRACE_CSTR:    *arg = (struct arg){.type = ARG_STRING, .text = annotation->value}; break;
	case OMNITRACE_VOID_P:  *arg = arg_pointer("", (uintptr_t)annotation->value); break;
	case OMNITRACE_SIZE_T:
	case OMNITRACE_UINT64:  READ_AS(uint64_t, arg_unsigned)
	case OMNITRACE_UINT32:  READ_AS(uint32_t, arg_unsigned)
	case OMNITRACE_UINT16:  READ_AS(uint16_t, arg_unsigned)
	case OMNITRACE_INT64:   READ_AS(int64_t, arg_signed)
	case OMNITRACE_INT32:   READ_AS(int32_t, arg_signed)
	case OMNITRACE_INT16:   READ_AS(int16_t, arg_signed)
	case OMNITRACE_FLOAT64: READ_AS(double, arg_double)
	case OMNITRACE_FLOAT32: READ_AS(float, arg_double)
	default:                return false;
	}
	/* clang-format on */
	arg->key = annotation->name;
	return true;
}

static ALWAYS_INLINE struct annotated event_of(enum omnitrace_operation operation, const char *name,
					       const void *annotations, size_t count, uint8_t channel,
					       const void *site)
{
	static const char switches[][SHORT_NAME_BYTES] = {"start_trace", "stop_trace", "start_thread_trace",
							  "stop_thread_trace"};
	struct annotated event = {.kind = RECORD_MARK, .channel = channel, .site = site};

	event.name = operation < OMNITRACE_PUSH_REGION ? switches[operation] : name;
	if (operation == OMNITRACE_PUSH_REGION || operation == OMNITRACE_PUSH_ANNOTATED_REGION)
		event.kind = RECORD_PUSH;
	if (operation == OMNITRACE_POP_REGION || operation == OMNITRACE_POP_ANNOTATED_REGION)
		event.kind = RECORD_POP_ARGS;
	if (operation >= OMNITRACE_PUSH_ANNOTATED_REGION) {
		event.array = annotations;
		event.count = count;
	}
	return event;
}

/* Passes a call on to what may be a hook, and records it unless the hook came back to us. */
static NOINLINE int pass_on(enum omnitrace_operation operation, const char *name, const void *annotations,
			    size_t count, function target, uint8_t channel, const void *site)
{
	struct annotated event = event_of(operation, name, annotations, count, channel, site);
	unsigned *seen = event.kind == RECORD_MARK ? &tally.marks : &tally.depth;
	unsigned before = *seen;
	int status = target ? ((callback)target)(name, annotations, count) : OMNITRACE_SUCCESS;

	if (*seen == before) {
		*seen = event.kind == RECORD_POP_ARGS ? before - 1 : before + 1;
		named_record(event, read_annotation);
	}
	return status;
}

static ALWAYS_INLINE int enter(enum omnitrace_operation operation, const char *name, const void *annotations,
			       size_t count, function real, uint8_t channel, const void *site)
{
	struct annotated event = event_of(operation, name, annotations, count, channel, site);
	int status;

	if (UNLIKELY(atomic_load_explicit(&configured, memory_order_relaxed))) {
		status = pass_on(operation, name, annotations, count, real, channel, site);
	} else {
		named_record(event, read_annotation);
		status = ((callback)real)(name, annotations, count);
	}
	return status == OMNITRACE_NO_BINDING ? OMNITRACE_SUCCESS : status;
}

/* clang-format off */
#define FOR_RELAYS_OF(each, operation) \
	each(operation, 0) each(operation, 1) each(operation, 2) each(operation, 3) \
	each(operation, 4) each(operation, 5) each(operation, 6) each(operation, 7)
#define FOR_RELAYS(each) \
	FOR_RELAYS_OF(each, 0) FOR_RELAYS_OF(each, 1) FOR_RELAYS_OF(each, 2) FOR_RELAYS_OF(each, 3) \
	FOR_RELAYS_OF(each, 4) FOR_RELAYS_OF(each, 5) FOR_RELAYS_OF(each, 6) FOR_RELAYS_OF(each, 7) \
	FOR_RELAYS_OF(each, 8) FOR_RELAYS_OF(each, 9)
#define DEFINE_RELAY(operation, slot) \
	static int relay_##operation##_##slot(const char *name, const void *annotations, size_t count) \
	{ \
		return pass_on(operation, name, annotations, count, relays[operation][slot].target, \
			       relays[operation][slot].channel, CALLER); \
	}
#define CHOOSE_RELAY(operation, slot) \
	case (operation) * RELAY_LIMIT + (slot): return (function)relay_##operation##_##slot;

FOR_RELAYS(DEFINE_RELAY)

static function relay_function(size_t operation, size_t slot)
{
	switch (operation * RELAY_LIMIT + slot) {
	FOR_RELAYS(CHOOSE_RELAY)
	default:
		return NULL;
	}
}
/* clang-format on */

static function relay_to(size_t operation, function target, uint8_t channel)
{
	size_t slot;

	if (address_is_ours((const void *)target))
		return target;
	slot = claim_slot(relay_keys[operation], RELAY_LIMIT, (uint64_t)(uintptr_t)target << 8 | channel);
	if (slot == RELAY_LIMIT) {
		say_fault("more than %d omnitrace hooks share a call; what they add is not recorded",
			  RELAY_LIMIT);
		return target;
	}
	relays[operation][slot].target = target;
	relays[operation][slot].channel = channel;
	return relay_function(operation, slot);
}

/* The library compares entries when it intersects tables, so a saved one goes back as it came. */
static function behind_relay(size_t operation, function entry)
{
	for (size_t slot = 0; slot < RELAY_LIMIT; slot++)
		if (entry == relay_function(operation, slot) && relays[operation][slot].target)
			return relays[operation][slot].target;
	return entry;
}

static int configure(omnitrace_user_configure_function *real, int mode, struct omnitrace_callbacks table,
		     struct omnitrace_callbacks *out, uint8_t channel)
{
	struct omnitrace_callbacks former = {0};
	int status;

	atomic_store(&configured, true);
	for (size_t i = 0; i < OMNITRACE_OPERATIONS; i++)
		table.entries[i] = behind_relay(i, table.entries[i]);
	status = real(mode, table, &former);
	for (size_t i = 0; out && i < OMNITRACE_OPERATIONS; i++)
		out->entries[i] = relay_to(i, former.entries[i], channel);
	return status;
}

/* clang-format off */
/* A call that lacks the name or the annotations has zeros in their place. */
#define FIRST_THREE(name, annotations, count, ...) name, annotations, count
#define PADDED(...) FIRST_THREE(__VA_ARGS__)
#define WRAP(symbol, parameters, operation) \
	int wrap_##symbol(PARAMETERS_THEN(parameters, struct library *library, const void *site)) \
	{ \
		return enter(OMNITRACE_##operation, PADDED(ARGUMENTS_THEN(parameters, 0, 0, 0)), \
			     (function)REAL(library, symbol), library_channel(library), site); \
	}
#define WRAP_ALL(prefix) \
	OMNITRACE_OPERATION_TABLE(WRAP, prefix) \
	int wrap_##prefix##_configure(int mode, struct omnitrace_callbacks table, struct omnitrace_callbacks *out, \
				      struct library *library, const void *site) \
	{ \
		return configure(REAL(library, prefix##_configure), mode, table, out, library_channel(library)); \
	}

WRAP_ALL(omnitrace_user)
WRAP_ALL(rocprofsys_user)
/* clang-format on */
