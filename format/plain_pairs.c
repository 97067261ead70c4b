/*
 * The encoder's inner loop: what add_record() does for the records that make up nearly all of a trace. It
 * comes in two forms, so that plain pushes and pops do not pay for the arguments and links that calls have.
 */
#include "format/encoding.h"

static NOINLINE void put_end_args(struct encoder *encoder, const uint8_t *args, size_t size)
{
	uint8_t *out = column_end(encoder, COLUMN_VALUES);

	out[0] = 0;
	out[1] = RECORD_HAS_ARGS;
	column_set_end(encoder, COLUMN_VALUES, mempcpy(put_short_varint(out + 2, size), args, size));
}

static bool may_define(const struct encoder *encoder, const uint8_t *record)
{
	uint8_t channel = record_head_of(record).channel;

	return channel < CHANNEL_LIMIT && encoder->channel_defined[channel] &&
	       record_name_bytes(record) <= NAME_MAX_BYTES;
}

/* The record after a push whose arguments begin at `args`. NULL if this loop cannot take the push. */
static ALWAYS_INLINE const uint8_t *after_args(const uint8_t *args, const uint8_t *end)
{
	size_t size = end - args >= 8 ? load_word(args) : SIZE_MAX;
	const uint8_t *next = size <= ARGS_MAX_BYTES ? args + 8 + round_to_words(size) : end;

	return next < end && !is_failed_poll(next, end) ? next : NULL;
}

static ALWAYS_INLINE const uint8_t *add_pairs(struct encoder *encoder, struct thread_state *thread,
					      const uint8_t *at, const uint8_t *end, bool of_calls)
{
	uint8_t *ops = column_end(encoder, COLUMN_OPS);
	uint8_t *times = column_end(encoder, COLUMN_TIMES);
	struct open_range *top = open_ranges(encoder) + encoder->open_count - 1;
	const uint64_t base_ns = tick_to_ns(&encoder->scale, (uint64_t)thread->position.tick_high << 32);
	const uint64_t ns_per_tick = (uint64_t)encoder->scale.ns_per_tick;
	uint64_t last_ns = thread->last_ns;
	const uint8_t *first_op = ops;
	size_t long_ops = 0;

	while (at < end) {
		struct record_head head = record_head_of(at);
		uint64_t ns =
			base_ns +
			(uint64_t)((unsigned __int128)((uint64_t)head.tick_low << 32) * ns_per_tick >> 64);

		if (of_calls && head.kind == RECORD_SIZED) {
			if (end - at < 16 + LINK_PAYLOAD_BYTES ||
			    record_name_bytes(at) != LINK_PAYLOAD_BYTES || !may_define(encoder, at))
				break;
			__builtin_prefetch(at + PREFETCH_BYTES);
			sized_put(encoder, at);
			at += 16 + LINK_PAYLOAD_BYTES;
			*ops++ = sized_is_later(ns, last_ns) ? OP_SIZED_LATER : OP_SIZED;
			if (sized_is_later(ns, last_ns)) {
				times = put_varint(times, ns - last_ns);
				last_ns = ns;
			}
			continue;
		}
		ns = ns > last_ns ? ns : last_ns + 1;
		if (head.kind == RECORD_POP) {
			if (top->plain_pop != (uint32_t)load_word(at) ||
			    ns - top->start_ns > encoder->watch.slow_ns)
				break;
			top[-1].child_ns += ns - top->start_ns;
			top--;
			*ops++ = OP_END;
			at += 8;
		} else if (head.kind == (RECORD_POP_ARGS | RECORD_HAS_ARGS)) {
			size_t size = load_word(at + 16);

			if (top->plain_pop != (uint32_t)load_word(at) - head.kind + RECORD_POP ||
			    load_word(at + 8) || size > ARGS_MAX_BYTES || at + 24 + size > end ||
			    ns - top->start_ns > encoder->watch.slow_ns)
				break;
			__builtin_prefetch(at + PREFETCH_BYTES);
			__builtin_prefetch(at + PREFETCH_BYTES + 64);
			put_end_args(encoder, at + 24, size);
			top[-1].child_ns += ns - top->start_ns;
			top--;
			*ops++ = OP_END_AT;
			at += 24 + round_to_words(size);
		} else if (head.kind != RECORD_PUSH &&
			   !(of_calls && head.kind == (RECORD_PUSH | RECORD_HAS_ARGS))) {
			/* It may be short, and what follows it is still being written. */
			break;
		} else {
			const uint8_t *next = at + 16 + round_to_words(record_name_bytes(at));
			const uint8_t *args = NULL;
			struct label_slot *slot;

			if (of_calls && head.kind == (RECORD_PUSH | RECORD_HAS_ARGS)) {
				if (!(next = after_args(args = next, end)))
					break;
				__builtin_prefetch(at + PREFETCH_BYTES + 64);
			} else if (next > end) {
				break;
			}
			__builtin_prefetch(at + PREFETCH_BYTES);
			if (UNLIKELY(!label_find(encoder, at, &slot))) {
				if (!may_define(encoder, at))
					break;
				for (const uint8_t *line = at + 64; line < next; line += 64)
					__builtin_prefetch(line + PREFETCH_BYTES);
				*ops++ = (uint8_t)label_define(encoder, at, slot);
			} else if (LIKELY(slot->op < 0x80)) {
				*ops++ = (uint8_t)slot->op;
			} else {
				uint8_t *start = ops;

				ops = put_varint(ops, slot->op);
				long_ops += (size_t)(ops - start) - 1;
			}
			if (args)
				put_sized(encoder, COLUMN_VALUES, args + 8, load_word(args));
			*++top = (struct open_range){at, ns, 0, plain_pop_for(at)};
			at = next;
		}
		times = put_varint(times, ns - last_ns);
		last_ns = ns;
	}
	column_set_end(encoder, COLUMN_OPS, ops);
	column_set_end(encoder, COLUMN_TIMES, times);
	encoder->open_count = (size_t)(top + 1 - open_ranges(encoder));
	encoder->head.records += (uint32_t)((size_t)(ops - first_op) - long_ops);
	thread->last_ns = last_ns;
	return at;
}

const uint8_t *add_plain_pairs(struct encoder *encoder, struct thread_state *thread, const uint8_t *at,
			       const uint8_t *end)
{
	return add_pairs(encoder, thread, at, end, false);
}

const uint8_t *add_calls(struct encoder *encoder, struct thread_state *thread, const uint8_t *at,
			 const uint8_t *end)
{
	return add_pairs(encoder, thread, at, end, true);
}
