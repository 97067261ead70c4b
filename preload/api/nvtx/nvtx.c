/*
 * NVTX's handlers, which run on the program's threads.
 *
 * Each object of a program has its own copy of NVTX, with its own tables of function pointers. At its first
 * call it loads us, and we fill those tables. There is no library behind us, so we make up every answer: a
 * domain's handle is the number of its channel, and a registered string's is the address of our copy.
 */
#include "preload/api/nvtx/nvtx.h"

#include "preload/api/nvtx/payloads.h"
#include "preload/api/nvtx/types.h"
#include "preload/record/channels.h"
#include "preload/record/event.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	DEFAULT_DOMAIN = CATEGORY_NVTX,
	ID_CHANNEL_BITS = 8
};

/* The program is told its depth even while nothing is recorded, so it is counted apart from the ring's. */
static THREAD_LOCAL struct {
	uint32_t *of_domains; /* by channel; mapped on demand, because this comes out of the thread's stack */
	uint32_t of_default;
} depths;

struct depth_page {
	uint32_t depths[CHANNEL_LIMIT];
	bool spared;
};

static _Atomic uint32_t exit_key;

static void thread_ends(void *value)
{
	struct depth_page *page = value;

	/* It stays for one round of destructors, since the program's own may still pop. */
	if (!page->spared) {
		page->spared = true;
		call_at_thread_end(&exit_key, thread_ends, page);
		return;
	}
	depths.of_domains = NULL;
	munmap(page, sizeof(*page));
}

/* Sets `of_domains`, unless there is no memory. */
static NOINLINE void map_depths(void)
{
	KEEP_ERRNO();
	struct depth_page *page = memory_map(sizeof(*page));

	if (page) {
		depths.of_domains = page->depths;
		call_at_thread_end(&exit_key, thread_ends, page);
	}
}

static ALWAYS_INLINE uint8_t channel_of(uintptr_t domain)
{
	return domain >= CATEGORY_COUNT && domain < CHANNEL_LIMIT ? (uint8_t)domain : DEFAULT_DOMAIN;
}

/* NULL until a named domain's depths are mapped. */
static ALWAYS_INLINE uint32_t *depth_at_hand(uint8_t channel)
{
	if (channel == DEFAULT_DOMAIN)
		return &depths.of_default;
	return depths.of_domains ? &depths.of_domains[channel] : NULL;
}

static int level_opened(uint8_t channel)
{
	uint32_t *depth;

	if (!depth_at_hand(channel))
		map_depths();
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

/* Without a key if there is none. */
static struct arg payload_of(const struct nvtx_attributes *attributes)
{
	switch (attributes->payload_type) {
	case NVTX_PAYLOAD_U64:
		return arg_unsigned("payload", attributes->payload.u64);
	case NVTX_PAYLOAD_I64:
		return arg_signed("payload", attributes->payload.i64);
	case NVTX_PAYLOAD_DOUBLE:
		return arg_double("payload", attributes->payload.f64);
	case NVTX_PAYLOAD_U32:
		return arg_unsigned("payload", attributes->payload.u32);
	case NVTX_PAYLOAD_I32:
		return arg_signed("payload", attributes->payload.i32);
	case NVTX_PAYLOAD_FLOAT:
		return arg_double("payload", attributes->payload.f32);
	default:
		return (struct arg){0};
	}
}

/* Kept apart, so that only extended payloads take this much stack. A wide name shares it. */
static NOINLINE uint64_t emit_named_payloads(struct entry entry, const wchar_t *wide_name,
					     const struct nvtx_payload *payloads, size_t count)
{
	struct payload_space space;

	space.text_bytes = 0;
	if (wide_name) {
		struct entry named = entry_named(entry.kind, entry.channel, entry.site,
						 nvtx_narrow(space.texts, wide_name));

		named.args = entry.args;
		named.arg_count = entry.arg_count;
		entry = named;
		space.text_bytes = entry.name_bytes;
	}
	for (size_t i = 0; i < entry.arg_count; i++)
		space.args[i] = entry.args[i];
	entry.args = space.args;
	payloads_read(&entry, &space, payloads, count);
	return emit(&entry);
}

static uint64_t emit_payloads(struct entry entry, const struct nvtx_payload *payloads, size_t count)
{
	return emit_named_payloads(entry, NULL, payloads, count);
}

static bool has_payloads(const struct nvtx_attributes *attributes)
{
	return attributes->payload_type == NVTX_PAYLOAD_EXTENDED && attributes->payload_count > 0;
}

static uint64_t emit_text(unsigned kind, uint8_t channel, const void *site, const char *text,
			  const struct nvtx_attributes *attributes)
{
	struct entry entry = entry_named(kind, channel, site, text);
	struct arg args[3];

	if (!attributes)
		return emit(&entry);
	entry.args = args;
	args[0] = payload_of(attributes);
	entry.arg_count = args[0].key != NULL;
	if (attributes->category)
		args[entry.arg_count++] = nvtx_category_arg(channel, attributes->category);
	if (attributes->color_type == NVTX_COLOR_ARGB)
		args[entry.arg_count++] = nvtx_color_arg(attributes->color);
	if (has_payloads(attributes))
		return emit_named_payloads(
			entry, attributes->message_type == NVTX_MESSAGE_WIDE ? attributes->message : NULL,
			(const void *)attributes->payload.u64, (size_t)attributes->payload_count);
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
	if (attributes && attributes->message_type == NVTX_MESSAGE_WIDE && !has_payloads(attributes))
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

static NOINLINE int pop_slowly(uint8_t channel, const void *site, int level)
{
	event_pop_at(channel, site);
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

static ALWAYS_INLINE int level_closed(uint8_t channel)
{
	uint32_t *depth = depth_at_hand(channel);

	return LIKELY(depth && *depth) ? (int)--*depth : -1;
}

/* CALLER is that of the handler, into which this is inlined: only the slow branch pays for it. */
static ALWAYS_INLINE int pop(uint8_t channel)
{
	int level = level_closed(channel);

	return LIKELY(event_try_pop(channel)) ? level : pop_slowly(channel, CALLER, level);
}

static struct entry entry_in(unsigned kind, uintptr_t domain, const void *site)
{
	return (struct entry){.kind = kind, .channel = channel_of(domain), .site = site};
}

static int pop_payloads(uintptr_t domain, const void *site, const struct nvtx_payload *payloads, size_t count)
{
	emit_payloads(entry_in(RECORD_POP_ARGS, domain, site), payloads, count);
	return level_closed(channel_of(domain));
}

static void stop(uint64_t id, const void *site, const struct nvtx_payload *payloads, size_t count)
{
	struct entry entry = entry_in(RECORD_STOP, id % (1 << ID_CHANNEL_BITS), site);

	entry.values[0] = id;
	if (count)
		emit_payloads(entry, payloads, count);
	else
		event_record(&entry);
}

/* Programs pass the kernel's id, or a pthread_t cut to 32 bits. A ring can name only its own thread. */
static void name_thread(uint32_t tid, const char *name)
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

static uintptr_t create_domain(const char *name)
{
	return name ? channel_for(CATEGORY_NVTX, name, name) : DEFAULT_DOMAIN;
}

#define NARROW(text) nvtx_narrow((char[NVTX_TEXT_BYTES]){0}, text)

/* NVTX's number and name, the result, the parameters, and what we do. A call without a row does nothing. */
/* clang-format off */
#define CORE_HANDLERS(X) \
	X(1, MarkEx, void, (const struct nvtx_attributes *event), \
	  emit_attributes(RECORD_MARK, DEFAULT_DOMAIN, CALLER, event)) \
	X(2, MarkA, void, (const char *text), event_mark(DEFAULT_DOMAIN, CALLER, text)) \
	X(3, MarkW, void, (const wchar_t *text), emit_wide(RECORD_MARK, DEFAULT_DOMAIN, CALLER, text, NULL)) \
	X(4, RangeStartEx, uint64_t, (const struct nvtx_attributes *event), \
	  emit_attributes(RECORD_START, DEFAULT_DOMAIN, CALLER, event)) \
	X(5, RangeStartA, uint64_t, (const char *text), emit_text(RECORD_START, DEFAULT_DOMAIN, CALLER, text, NULL)) \
	X(6, RangeStartW, uint64_t, (const wchar_t *text), \
	  emit_wide(RECORD_START, DEFAULT_DOMAIN, CALLER, text, NULL)) \
	X(7, RangeEnd, void, (uint64_t id), stop(id, CALLER, NULL, 0)) \
	X(8, RangePushEx, int, (const struct nvtx_attributes *event), push_attributes(DEFAULT_DOMAIN, CALLER, event)) \
	X(9, RangePushA, int, (const char *text), push(DEFAULT_DOMAIN, CALLER, text)) \
	X(10, RangePushW, int, (const wchar_t *text), emit_wide(RECORD_PUSH, DEFAULT_DOMAIN, CALLER, text, NULL)) \
	X(11, RangePop, int, (void), pop(DEFAULT_DOMAIN)) \
	X(12, NameCategoryA, void, (uint32_t category, const char *name), \
	  nvtx_name_category(DEFAULT_DOMAIN, category, name)) \
	X(13, NameCategoryW, void, (uint32_t category, const wchar_t *name), \
	  nvtx_name_category(DEFAULT_DOMAIN, category, NARROW(name))) \
	X(14, NameOsThreadA, void, (uint32_t tid, const char *name), name_thread(tid, name)) \
	X(15, NameOsThreadW, void, (uint32_t tid, const wchar_t *name), name_thread(tid, NARROW(name)))

#define DOMAIN_HANDLERS(X) \
	X(1, DomainMarkEx, void, (uintptr_t domain, const struct nvtx_attributes *event), \
	  emit_attributes(RECORD_MARK, channel_of(domain), CALLER, event)) \
	X(2, DomainRangeStartEx, uint64_t, (uintptr_t domain, const struct nvtx_attributes *event), \
	  emit_attributes(RECORD_START, channel_of(domain), CALLER, event)) \
	X(3, DomainRangeEnd, void, (uintptr_t domain, uint64_t id), stop(id, CALLER, NULL, 0)) \
	X(4, DomainRangePushEx, int, (uintptr_t domain, const struct nvtx_attributes *event), \
	  push_attributes(channel_of(domain), CALLER, event)) \
	X(5, DomainRangePop, int, (uintptr_t domain), pop(channel_of(domain))) \
	X(8, DomainNameCategoryA, void, (uintptr_t domain, uint32_t category, const char *name), \
	  nvtx_name_category(channel_of(domain), category, name)) \
	X(9, DomainNameCategoryW, void, (uintptr_t domain, uint32_t category, const wchar_t *name), \
	  nvtx_name_category(channel_of(domain), category, NARROW(name))) \
	X(10, DomainRegisterStringA, const char *, (uintptr_t domain, const char *text), nvtx_keep(text ? text : "")) \
	X(11, DomainRegisterStringW, const char *, (uintptr_t domain, const wchar_t *text), nvtx_keep(NARROW(text))) \
	X(12, DomainCreateA, uintptr_t, (const char *name), create_domain(name)) \
	X(13, DomainCreateW, uintptr_t, (const wchar_t *name), create_domain(name ? NARROW(name) : NULL))

/* Left alone, nvtxDomainIsEnabled says yes. */
#define PAYLOAD_HANDLERS(X) \
	X(0, SchemaRegister, uint64_t, (uintptr_t domain, const struct nvtx_schema *schema), \
	  nvtx_register_schema(channel_of(domain), schema)) \
	X(1, EnumRegister, uint64_t, (uintptr_t domain, const struct nvtx_enum *list), \
	  nvtx_register_enum(channel_of(domain), list)) \
	X(2, MarkPayload, void, (uintptr_t domain, const struct nvtx_payload *payloads, size_t count), \
	  emit_payloads(entry_in(RECORD_MARK, domain, CALLER), payloads, count)) \
	X(3, RangePushPayload, int, (uintptr_t domain, const struct nvtx_payload *payloads, size_t count), \
	  emit_payloads(entry_in(RECORD_PUSH, domain, CALLER), payloads, count)) \
	X(4, RangePopPayload, int, (uintptr_t domain, const struct nvtx_payload *payloads, size_t count), \
	  pop_payloads(domain, CALLER, payloads, count)) \
	X(5, RangeStartPayload, uint64_t, (uintptr_t domain, const struct nvtx_payload *payloads, size_t count), \
	  emit_payloads(entry_in(RECORD_START, domain, CALLER), payloads, count)) \
	X(6, RangeEndPayload, void, (uintptr_t domain, uint64_t id, const struct nvtx_payload *payloads, size_t count), \
	  stop(id, CALLER, payloads, count))
/* clang-format on */

#define DEFINE_HANDLER(number, name, type, parameters, action) \
	static type on_##name parameters                       \
	{                                                      \
		return (type)(action);                         \
	}
#define INSTALL_HANDLER(number, name, ...)     \
	if ((number) < count && slots[number]) \
		*slots[number] = (nvtx_handler)on_##name;
#define INSTALL_IN_SEGMENT(number, name, ...) \
	if ((number) < segment->slot_count)   \
		segment->slots[number] = (nvtx_handler)on_##name;

CORE_HANDLERS(DEFINE_HANDLER)
DOMAIN_HANDLERS(DEFINE_HANDLER)
PAYLOAD_HANDLERS(DEFINE_HANDLER)

/* Called once for each client object, perhaps on several threads at once. It starts nothing. */
AT_LOAD int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id))
{
	const struct nvtx_callbacks *client = get_table ? get_table(NVTX_TABLE_CALLBACKS) : NULL;
	nvtx_handler **slots = NULL;
	unsigned count = 0;

	if (!client || client->size < sizeof(*client) ||
	    !client->get_module(NVTX_MODULE_CORE, &slots, &count) || !slots)
		return 0;
	CORE_HANDLERS(INSTALL_HANDLER)
	slots = NULL;
	count = 0;
	if (client->get_module(NVTX_MODULE_DOMAINS, &slots, &count) && slots) {
		DOMAIN_HANDLERS(INSTALL_HANDLER)
	}
	return 1;
}

/* The same, for each extension that the object uses. Failing would turn nvtxDomainIsEnabled to no. */
AT_LOAD int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension)
{
	if (extension && extension->size >= sizeof(*extension) &&
	    extension->module == NVTX_EXTENSION_PAYLOAD &&
	    extension->compatibility >> 8 == NVTX_PAYLOAD_GENERATION && extension->segment_count) {
		const struct nvtx_segment *segment = extension->segments;

		PAYLOAD_HANDLERS(INSTALL_IN_SEGMENT)
	}
	return 1;
}
