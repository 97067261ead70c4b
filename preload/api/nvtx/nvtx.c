/*
 * NVTX's handlers, which every client object takes into its own table. A domain's handle is the number of its
 * channel, and a registered string's is the address of our copy.
 */
#include "preload/api/nvtx/nvtx.h"

#include "preload/record/channels.h"
#include "preload/record/event.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)

enum {
	DEFAULT_DOMAIN = CATEGORY_NVTX,
	ID_CHANNEL_BITS = 8
};

static ALWAYS_INLINE uint8_t channel_of(uintptr_t domain)
{
	return domain >= CATEGORY_COUNT && domain < CHANNEL_LIMIT ? (uint8_t)domain : DEFAULT_DOMAIN;
}

/* NULL until a named domain's depths are mapped. */
static ALWAYS_INLINE uint32_t *depth_at_hand(uint8_t channel)
{
	if (channel == DEFAULT_DOMAIN)
		return &nvtx_depths.of_default;
	return nvtx_depths.of_domains ? &nvtx_depths.of_domains[channel] : NULL;
}

static int level_opened(uint8_t channel)
{
	uint32_t *depth;

	if (!depth_at_hand(channel))
		nvtx_map_depths();
	depth = depth_at_hand(channel);
	return depth ? (int)(*depth)++ : NVTX_NO_TRACKING;
}

/* Returns what the program is told: a push's level, or a start's id. */
static uint64_t emit(struct entry *entry)
{
	static _Atomic uint64_t starts;
	unsigned kind = entry->kind & RECORD_KIND_MASK;

	/* The id holds the channel, because a range may be ended without its domain. */
	if (kind == RECORD_START)
		entry->values[0] = (atomic_fetch_add(&starts, 1) + 1) << ID_CHANNEL_BITS | entry->channel;
	event_record(entry);
	return kind == RECORD_PUSH ? (uint64_t)level_opened(entry->channel) : entry->values[0];
}

static size_t add_payload(struct arg *arg, const struct nvtx_attributes *attributes)
{
	switch (attributes->payload_type) {
	case NVTX_PAYLOAD_U64:
		*arg = arg_unsigned("payload", attributes->payload.u64);
		return 1;
	case NVTX_PAYLOAD_I64:
		*arg = arg_signed("payload", attributes->payload.i64);
		return 1;
	case NVTX_PAYLOAD_DOUBLE:
		*arg = arg_double("payload", attributes->payload.f64);
		return 1;
	case NVTX_PAYLOAD_U32:
		*arg = arg_unsigned("payload", attributes->payload.u32);
		return 1;
	case NVTX_PAYLOAD_I32:
		*arg = arg_signed("payload", attributes->payload.i32);
		return 1;
	case NVTX_PAYLOAD_FLOAT:
		*arg = arg_double("payload", attributes->payload.f32);
		return 1;
	default:
		return 0;
	}
}

static uint64_t emit_text(unsigned kind, uint8_t channel, const void *site, const char *text,
			  const struct nvtx_attributes *attributes)
{
	struct entry entry = entry_named(kind, channel, site, text);
	struct arg args[3];

	if (!attributes)
		return emit(&entry);
	entry.args = args;
	entry.arg_count = add_payload(args, attributes);
	if (attributes->category) {
		const char *name = nvtx_category_name(channel, attributes->category);

		args[entry.arg_count++] =
			name ? arg_string("category", name) : arg_unsigned("category", attributes->category);
	}
	/* As a pointer, so that it is shown in hex. */
	if (attributes->color_type == NVTX_COLOR_ARGB)
		args[entry.arg_count++] = arg_pointer("color", attributes->color);
	return emit(&entry);
}

/* Kept apart, so that only wide texts take this much stack. */
static NOINLINE uint64_t emit_wide(unsigned kind, uint8_t channel, const void *site, const wchar_t *text,
				   const struct nvtx_attributes *attributes)
{
	char narrow[NVTX_TEXT_BYTES];

	return emit_text(kind, channel, site, nvtx_narrow(narrow, text), attributes);
}

static ALWAYS_INLINE bool has_narrow_text(const struct nvtx_attributes *attributes)
{
	return attributes && (attributes->message_type == NVTX_MESSAGE_TEXT ||
			      attributes->message_type == NVTX_MESSAGE_REGISTERED);
}

static NOINLINE uint64_t emit_attributes(unsigned kind, uint8_t channel, const void *site,
					 const struct nvtx_attributes *attributes)
{
	if (attributes && attributes->message_type == NVTX_MESSAGE_WIDE)
		return emit_wide(kind, channel, site, attributes->message, attributes);
	return emit_text(kind, channel, site, has_narrow_text(attributes) ? attributes->message : NULL,
			 attributes);
}

/* Kept apart, so that the fast paths need no stack frame. */
static NOINLINE int push_slowly(uint8_t channel, const void *site, const char *text)
{
	event_push(channel, site, text);
	return level_opened(channel);
}

static NOINLINE int pop_slowly(uint8_t channel, int level)
{
	event_pop(channel);
	return level;
}

static ALWAYS_INLINE int push(uint8_t channel, const void *site, const char *text)
{
	uint32_t *depth = depth_at_hand(channel);

	if (UNLIKELY(!depth || !event_try_push(channel, site, text)))
		return push_slowly(channel, site, text);
	return (int)(*depth)++;
}

static ALWAYS_INLINE int push_attributes(uint8_t channel, const void *site,
					 const struct nvtx_attributes *attributes)
{
	if (has_narrow_text(attributes) &&
	    !(attributes->category || attributes->color_type || attributes->payload_type))
		return push(channel, site, attributes->message);
	return (int)emit_attributes(RECORD_PUSH, channel, site, attributes);
}

static ALWAYS_INLINE int pop(uint8_t channel)
{
	uint32_t *depth = depth_at_hand(channel);
	int level = LIKELY(depth && *depth) ? (int)--*depth : -1;

	return LIKELY(event_try_pop(channel)) ? level : pop_slowly(channel, level);
}

static void on_mark_attributes(const struct nvtx_attributes *attributes)
{
	emit_attributes(RECORD_MARK, DEFAULT_DOMAIN, CALLER, attributes);
}

static void on_mark(const char *text)
{
	event_mark(DEFAULT_DOMAIN, CALLER, text);
}

static void on_mark_wide(const wchar_t *text)
{
	emit_wide(RECORD_MARK, DEFAULT_DOMAIN, CALLER, text, NULL);
}

static uint64_t on_start_attributes(const struct nvtx_attributes *attributes)
{
	return emit_attributes(RECORD_START, DEFAULT_DOMAIN, CALLER, attributes);
}

static uint64_t on_start(const char *text)
{
	return emit_text(RECORD_START, DEFAULT_DOMAIN, CALLER, text, NULL);
}

static uint64_t on_start_wide(const wchar_t *text)
{
	return emit_wide(RECORD_START, DEFAULT_DOMAIN, CALLER, text, NULL);
}

static void on_end(uint64_t id)
{
	event_record(&(struct entry){
		.kind = RECORD_STOP, .channel = channel_of(id % (1 << ID_CHANNEL_BITS)), .values = {id}});
}

static int on_push_attributes(const struct nvtx_attributes *attributes)
{
	return push_attributes(DEFAULT_DOMAIN, CALLER, attributes);
}

static int on_push(const char *text)
{
	return push(DEFAULT_DOMAIN, CALLER, text);
}

static int on_push_wide(const wchar_t *text)
{
	return (int)emit_wide(RECORD_PUSH, DEFAULT_DOMAIN, CALLER, text, NULL);
}

static int on_pop(void)
{
	return pop(DEFAULT_DOMAIN);
}

static void on_domain_category(uintptr_t domain, uint32_t category, const char *name)
{
	nvtx_name_category(channel_of(domain), category, name);
}

static void on_domain_category_wide(uintptr_t domain, uint32_t category, const wchar_t *name)
{
	char narrow[NVTX_TEXT_BYTES];

	on_domain_category(domain, category, nvtx_narrow(narrow, name));
}

static void on_category(uint32_t category, const char *name)
{
	on_domain_category(0, category, name);
}

static void on_category_wide(uint32_t category, const wchar_t *name)
{
	on_domain_category_wide(0, category, name);
}

/* Programs pass the kernel's id, or a pthread_t cut to 32 bits. A ring can name only its own thread. */
static void on_thread_name(uint32_t tid, const char *name)
{
	struct entry mark = entry_named(RECORD_MARK, DEFAULT_DOMAIN, NULL, "nvtxNameOsThread");
	struct arg args[] = {arg_unsigned("tid", tid), arg_string("name", name)};

	if (tid == (uint32_t)pthread_self() || tid == (uint32_t)syscall(SYS_gettid)) {
		event_name_thread(DEFAULT_DOMAIN, name);
		return;
	}
	mark.args = args;
	mark.arg_count = COUNT_OF(args);
	event_record(&mark);
}

static void on_thread_name_wide(uint32_t tid, const wchar_t *name)
{
	char narrow[NVTX_TEXT_BYTES];

	on_thread_name(tid, nvtx_narrow(narrow, name));
}

static void on_domain_mark(uintptr_t domain, const struct nvtx_attributes *attributes)
{
	emit_attributes(RECORD_MARK, channel_of(domain), CALLER, attributes);
}

static uint64_t on_domain_start(uintptr_t domain, const struct nvtx_attributes *attributes)
{
	return emit_attributes(RECORD_START, channel_of(domain), CALLER, attributes);
}

static void on_domain_end(uintptr_t domain, uint64_t id)
{
	(void)domain;
	on_end(id);
}

static int on_domain_push(uintptr_t domain, const struct nvtx_attributes *attributes)
{
	return push_attributes(channel_of(domain), CALLER, attributes);
}

static int on_domain_pop(uintptr_t domain)
{
	return pop(channel_of(domain));
}

static const char *on_register(uintptr_t domain, const char *text)
{
	(void)domain;
	return nvtx_keep(text ? text : "");
}

static const char *on_register_wide(uintptr_t domain, const wchar_t *text)
{
	char narrow[NVTX_TEXT_BYTES];

	return on_register(domain, nvtx_narrow(narrow, text));
}

static uintptr_t on_create(const char *name)
{
	return name ? channel_for(CATEGORY_NVTX, name, name) : DEFAULT_DOMAIN;
}

static uintptr_t on_create_wide(const wchar_t *name)
{
	char narrow[NVTX_TEXT_BYTES];

	return on_create(name ? nvtx_narrow(narrow, name) : NULL);
}

/* By NVTX's numbers. The client makes a slot that we leave alone do nothing. */
static const nvtx_handler core_handlers[] = {
	[1] = (nvtx_handler)on_mark_attributes,
	[2] = (nvtx_handler)on_mark,
	[3] = (nvtx_handler)on_mark_wide,
	[4] = (nvtx_handler)on_start_attributes,
	[5] = (nvtx_handler)on_start,
	[6] = (nvtx_handler)on_start_wide,
	[7] = (nvtx_handler)on_end,
	[8] = (nvtx_handler)on_push_attributes,
	[9] = (nvtx_handler)on_push,
	[10] = (nvtx_handler)on_push_wide,
	[11] = (nvtx_handler)on_pop,
	[12] = (nvtx_handler)on_category,
	[13] = (nvtx_handler)on_category_wide,
	[14] = (nvtx_handler)on_thread_name,
	[15] = (nvtx_handler)on_thread_name_wide,
};

static const nvtx_handler domain_handlers[] = {
	[1] = (nvtx_handler)on_domain_mark,          [2] = (nvtx_handler)on_domain_start,
	[3] = (nvtx_handler)on_domain_end,           [4] = (nvtx_handler)on_domain_push,
	[5] = (nvtx_handler)on_domain_pop,           [8] = (nvtx_handler)on_domain_category,
	[9] = (nvtx_handler)on_domain_category_wide, [10] = (nvtx_handler)on_register,
	[11] = (nvtx_handler)on_register_wide,       [12] = (nvtx_handler)on_create,
	[13] = (nvtx_handler)on_create_wide,
};

static bool fill(const struct nvtx_callbacks *client, int module, const nvtx_handler *handlers, size_t count)
{
	nvtx_handler **slots = NULL;
	unsigned slot_count = 0;

	if (!client->get_module(module, &slots, &slot_count) || !slots)
		return false;
	for (size_t id = 1; id < count && id < slot_count; id++)
		if (handlers[id] && slots[id])
			*slots[id] = handlers[id];
	return true;
}

/* Runs once for each client object, perhaps on several threads at once, and starts nothing. */
int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id))
{
	const struct nvtx_callbacks *client = get_table ? get_table(NVTX_TABLE_CALLBACKS) : NULL;

	if (!client || client->size < sizeof(*client) ||
	    !fill(client, NVTX_MODULE_CORE, core_handlers, COUNT_OF(core_handlers)))
		return 0;
	fill(client, NVTX_MODULE_DOMAINS, domain_handlers, COUNT_OF(domain_handlers));
	return 1;
}
