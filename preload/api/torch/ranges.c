/*
 * The callbacks that PyTorch runs around each operator and scope, on the program's threads.
 *
 * Nearly all records nest, so each is pushed. But one may end below later ones, when it is held across an
 * await, or on another thread, as in a generator. Nothing tells that at its start. So each takes a ticket,
 * which PyTorch hands back at its end, and the thread lists the tickets of its open ranges:
 *
 *	the ticket is last on the list	a plain pop
 *	it is further down		a pop that leaves the later ranges open
 *	it is not on the list		the range has moved, and this thread records all of it as an async one
 *
 * The thread that pushed a range that has moved withdraws the push at its next callback.
 */
#include "preload/api/torch/ranges.h"

#include "preload/api/torch/shapes.h"
#include "preload/record/channels.h"
#include "preload/record/event.h"

enum {
	TICKET_BITS = 14,
	TICKET_COUNT = 1 << TICKET_BITS,
	TICKET_TRIES = 32,
	/* With so many open on a thread, further ones are async. That bounds the search of the list. */
	LISTED_SCOPES_MAX = 256,
	LISTED_MAX = 1024
};

struct ticket {
	struct torch_context context;
	_Atomic uint64_t turn; /* odd while it is taken */
	uint64_t start_tick;
	uint32_t generation;
	uint8_t channel;
};

struct listed {
	const struct ticket *ticket;
	uint64_t turn;
	uint64_t moves_seen;
	uint8_t channel;
};

static void keep_context(struct torch_context *context)
{
	(void)context;
}

/* Filled in when PyTorch comes, to spare other processes the relocations. */
static struct {
	struct torch_accessors record;
	struct torch_destructors destructors;
	/* The contexts of async ranges, which pair by the record's address. */
	struct torch_context async_operator;
	struct torch_context async_scope;
	uint8_t scope_channel;
	bool with_shapes;
} torch;

static _Atomic(void *) ticket_table;
static _Atomic uint64_t moves;

void torch_ranges_prepare(struct torch_accessors accessors, bool with_shapes)
{
	torch.record = accessors;
	torch.destructors = (struct torch_destructors){keep_context, keep_context};
	torch.async_operator.destructors = torch.async_scope.destructors = &torch.destructors;
	torch.scope_channel = channel_for(CATEGORY_TORCH, "scopes", TORCH_SCOPE_SOURCE);
	torch.with_shapes = with_shapes;
}

/* NULL if none is free. The first try is near the thread's other tickets, and so in its own cache. */
static struct ticket *ticket_take(size_t depth, uint64_t *turn)
{
	/* Pairs with memory_map_once(). */
	struct ticket *table = atomic_load_explicit(&ticket_table, memory_order_acquire)
				       ?: memory_map_once(&ticket_table, TICKET_COUNT * sizeof(*table));
	uint64_t hash = (uintptr_t)&this_thread;

	for (size_t i = 0; table && i < TICKET_TRIES; i++) {
		struct ticket *ticket;

		hash = (hash + i * depth) * 0x9e3779b97f4a7c15ULL;
		ticket = &table[((hash >> (64 - TICKET_BITS)) + depth) % TICKET_COUNT];
		*turn = atomic_load_explicit(&ticket->turn, memory_order_relaxed);
		/* Pairs with ticket_give_back(): the former holder has read all that it needs. */
		if (!(*turn & 1) && atomic_compare_exchange_strong(&ticket->turn, turn, *turn + 1)) {
			++*turn;
			return ticket;
		}
	}
	return NULL;
}

static void ticket_give_back(struct ticket *ticket, uint64_t turn)
{
	/* Pairs with ticket_take(). */
	atomic_store_explicit(&ticket->turn, turn + 1, memory_order_release);
}

static struct listed *list_of(const struct producer *self)
{
	return (struct listed *)self->ring.lists[LIST_TORCH].bytes;
}

static size_t count_of(const struct producer *self)
{
	return self ? self->ring.lists[LIST_TORCH].size / sizeof(struct listed) : 0;
}

/* Takes a range off the list, and returns how many of its channel stay open above it. */
static uint16_t unlist(struct producer *self, size_t index)
{
	struct listed *list = list_of(self);
	uint8_t channel = list[index].channel;
	uint16_t above = 0;

	self->ring.lists[LIST_TORCH].size -= sizeof(*list);
	for (size_t i = index, count = count_of(self); i < count; i++) {
		list[i] = list[i + 1];
		above += list[i].channel == channel;
	}
	return above;
}

static NOINLINE void withdraw_moved(struct producer *self, uint64_t moves_now)
{
	const struct arg moved = arg_bool("moved", true);

	for (size_t i = count_of(self); i--;) {
		const struct listed range = list_of(self)[i];

		if (atomic_load(&range.ticket->turn) != range.turn)
			event_record_generally(&(struct entry){.kind = RECORD_POP_ARGS,
							       .channel = range.channel,
							       .above = unlist(self, i),
							       .site = (const void *)WITHDRAWN_SITE,
							       .args = &moved,
							       .arg_count = 1});
	}
	for (size_t i = 0; i < count_of(self); i++)
		list_of(self)[i].moves_seen = moves_now;
}

/* The thread's producer, or NULL, with only those ranges on its list that were open at `*moves_now`. */
static ALWAYS_INLINE struct producer *catch_up(uint64_t *moves_now)
{
	struct producer *self = thread_own_producer();
	size_t count = count_of(self);

	/* Pairs with record_moved(): the tickets of the moves that are counted have been given back. */
	*moves_now = atomic_load_explicit(&moves, memory_order_acquire);
	if (count && UNLIKELY(list_of(self)[count - 1].moves_seen != *moves_now))
		withdraw_moved(self, *moves_now);
	return self;
}

/* `kind` is RECORD_PUSH or RECORD_START. */
static NOINLINE void record_start(unsigned kind, uint8_t channel, const struct torch_record *record)
{
	struct entry entry = entry_named(kind, channel, NULL, torch.record.name(record));
	char text[SHAPES_TEXT_BYTES];
	struct arg shapes;

	if (torch.with_shapes) {
		entry.kind |= torch_shapes_write(text, record) ? 0 : RECORD_TRUNCATED;
		shapes = arg_string("shapes", text);
		entry.args = &shapes;
		entry.arg_count = shapes.bits != 0;
	}
	entry.values[0] = (uintptr_t)record;
	event_record(&entry);
}

static void record_stop(uint8_t channel, const struct torch_record *record)
{
	event_record(&(struct entry){.kind = RECORD_STOP, .channel = channel, .values = {(uintptr_t)record}});
}

static ALWAYS_INLINE void push(uint8_t channel, const struct torch_record *record)
{
	const char *name;

	if (UNLIKELY(torch.with_shapes))
		return record_start(RECORD_PUSH, channel, record);
	name = torch.record.name(record);
	if (UNLIKELY(!event_try_push(channel, NULL, name)))
		event_push(channel, NULL, name);
}

static NOINLINE void withdraw_unlisted(uint8_t channel)
{
	event_record_generally(&(struct entry){.kind = RECORD_POP | RECORD_CUT, .channel = channel});
}

static struct torch_context *start(const struct torch_record *record, uint8_t channel, size_t listed_max,
				   struct torch_context *async)
{
	struct listed range = {.channel = channel};
	struct producer *self = catch_up(&range.moves_seen);
	struct ticket *ticket = NULL;
	struct listed *place;

	if (LIKELY(count_of(self) < listed_max && !torch.record.is_async(record)))
		ticket = ticket_take(count_of(self), &range.turn);
	if (UNLIKELY(!ticket)) {
		record_start(RECORD_START, channel, record);
		return async;
	}
	push(channel, record);
	/* Only once, since PyTorch may yet delete the ticket of a record that has ended. */
	if (UNLIKELY(!ticket->context.destructors))
		ticket->context.destructors = &torch.destructors;
	ticket->start_tick = capture_ticks();
	ticket->generation = fork_generation();
	ticket->channel = channel;
	range.ticket = ticket;
	/* A thread's first event makes its producer. */
	self = self ?: thread_own_producer();
	place = self ? producer_list_add(self, LIST_TORCH, sizeof(range)) : NULL;
	if (LIKELY(place))
		*place = range;
	else if (self)
		withdraw_unlisted(channel);
	return &ticket->context;
}

static NOINLINE void record_moved(const struct torch_record *record, struct ticket *ticket, uint64_t turn)
{
	struct entry entry = entry_named(RECORD_START, ticket->channel, NULL, torch.record.name(record));

	entry.values[0] = (uintptr_t)record;
	entry.values[1] = ticket->start_tick;
	event_record_generally(&entry);
	record_stop(entry.channel, record);
	ticket_give_back(ticket, turn);
	/* Pairs with catch_up(). */
	atomic_fetch_add(&moves, 1);
}

static void end_ticket(const struct torch_record *record, struct ticket *ticket)
{
	uint64_t turn = atomic_load_explicit(&ticket->turn, memory_order_relaxed);
	uint8_t channel = ticket->channel;
	uint64_t moves_now;
	struct producer *self = catch_up(&moves_now);
	size_t index = count_of(self);
	uint16_t above;

	/* It began before a fork, so it is in the parent's trace. */
	if (UNLIKELY(ticket->generation != fork_generation()))
		return ticket_give_back(ticket, turn);
	while (index && (list_of(self)[index - 1].ticket != ticket || list_of(self)[index - 1].turn != turn))
		index--;
	if (UNLIKELY(!index))
		return record_moved(record, ticket, turn);
	above = unlist(self, index - 1);
	if (UNLIKELY(above))
		event_record_generally(
			&(struct entry){.kind = RECORD_POP, .channel = channel, .above = above});
	else if (UNLIKELY(!event_try_pop(channel)))
		event_pop_at(channel, NULL);
	ticket_give_back(ticket, turn);
}

void torch_end(const struct torch_record *record, struct torch_context *context)
{
	if (UNLIKELY(context == &torch.async_operator))
		record_stop(CATEGORY_TORCH, record);
	else if (UNLIKELY(context == &torch.async_scope))
		record_stop(torch.scope_channel, record);
	else if (LIKELY(context))
		end_ticket(record, (struct ticket *)context);
}

#ifdef __x86_64__
#define START_CALLBACK(name) struct torch_context **name
#else
/* Moves the record and the address for the result to where C has its parameters. The hint is a landing pad.
 */
#define START_CALLBACK(name)                                                                                 \
	__asm__(".pushsection .text\n.p2align 2\n.globl " #name "\n.hidden " #name "\n.type " #name          \
		", %function\n" #name ":\nhint #34\nmov x1, x0\nmov x0, x8\nb " #name "_in_c\n.popsection"); \
	torch_start_function name##_in_c;                                                                    \
	__attribute__((used)) struct torch_context **name##_in_c
#endif

START_CALLBACK(torch_start_operator)(struct torch_context **result, const struct torch_record *record)
{
	*result = start(record, CATEGORY_TORCH, LISTED_MAX, &torch.async_operator);
	return result;
}

START_CALLBACK(torch_start_scope)(struct torch_context **result, const struct torch_record *record)
{
	*result = start(record, torch.scope_channel, LISTED_SCOPES_MAX, &torch.async_scope);
	return result;
}
