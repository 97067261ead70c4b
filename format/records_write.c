/* Turns each kind of ring record into a chunk's operations. */
#include "common/categories.h"
#include "format/encoding.h"

static uint64_t put_time(struct encoder *encoder, struct thread_state *thread, uint32_t tick_low)
{
	uint64_t tick = (uint64_t)thread->position.tick_high << 32 | tick_low;
	uint64_t ns = encoder->keeps_times ? tick : next_time(&encoder->scale, tick, thread->last_ns);

	put(encoder, COLUMN_TIMES, ns - thread->last_ns);
	thread->last_ns = ns;
	if (ns < encoder->head.first_ns)
		encoder->head.first_ns = ns;
	return ns;
}

static void tell_if_slow(const struct encoder *encoder, const uint8_t *record, uint64_t start_ns,
			 uint64_t dur_ns)
{
	if (dur_ns > encoder->watch.slow_ns)
		encoder->watch.on_slow_range(encoder->watch.context, record, start_ns, start_ns + dur_ns);
}

static void end_range(struct encoder *encoder, struct thread_state *thread, size_t index,
		      const struct record *record, unsigned flags)
{
	struct open_range *open = open_ranges(encoder);
	size_t above = --encoder->open_count - index;
	uint64_t end_ns = put_time(encoder, thread, record->head.tick_low);
	/* A range that stays open will bring its own time to the parent. */
	uint64_t covered_ns = (above ? open[index + 1].start_ns : end_ns) - open[index].start_ns;
	bool forwarded = record_head_of(open[index].record).kind & RECORD_FORWARDED || flags & END_WITHDRAWN;

	put(encoder, COLUMN_OPS, above || flags ? OP_END_AT : OP_END);
	if (above || flags) {
		put(encoder, COLUMN_VALUES, above);
		put(encoder, COLUMN_VALUES, flags);
	}
	if (flags & RECORD_HAS_ARGS)
		put_sized(encoder, COLUMN_VALUES, record->args, record->args_bytes);
	reach_back(encoder, open[index].start_ns);
	if (!(flags & (RECORD_CUT | END_WITHDRAWN)))
		tell_if_slow(encoder, open[index].record, open[index].start_ns,
			     end_ns - open[index].start_ns);
	if (index)
		open[index - 1].child_ns += forwarded ? open[index].child_ns : covered_ns;
	memmove(open + index, open + index + 1, above * sizeof(*open));
}

/* Cuts the channel's ranges from `depth` up, whose ends were unrecorded. Returns the next one's index + 1. */
static size_t unwind(struct encoder *encoder, struct thread_state *thread, const struct record *record,
		     uint16_t depth)
{
	for (size_t i = encoder->open_count; i > 0; i--) {
		const struct open_range *open = &open_ranges(encoder)[i - 1];

		if (record_head_of(open->record).channel != record->head.channel)
			continue;
		if ((int16_t)(depth_of(open) - depth) < 0)
			return i;
		end_range(encoder, thread, i - 1, record, RECORD_CUT);
	}
	return 0;
}

static void add_unmatched(struct encoder *encoder, struct thread_state *thread, const struct record *record)
{
	put(encoder, COLUMN_OPS, OP_UNMATCHED);
	put_time(encoder, thread, record->head.tick_low);
}

/* Readers that skip the label's kind still count the op. */
static void add_labelled_surplus(struct encoder *encoder, struct thread_state *thread,
				 const struct record *record)
{
	label_put(encoder, record);
	put_time(encoder, thread, record->head.tick_low);
	put(encoder, COLUMN_OPS, OP_UNMATCHED);
	put(encoder, COLUMN_TIMES, 0);
}

/* Makes the channel's ranges above the pop's depth one less deep. Returns the next one's index + 1. */
static size_t lower_deeper_ranges(struct encoder *encoder, const struct record *pop)
{
	for (size_t i = encoder->open_count; i > 0; i--) {
		struct open_range *open = &open_ranges(encoder)[i - 1];

		if (record_head_of(open->record).channel != pop->head.channel)
			continue;
		if ((int16_t)(depth_of(open) - pop->head.depth) <= 0)
			return i;
		open->plain_pop -= 1U << DEPTH_SHIFT;
	}
	return 0;
}

/* Ends the channel's range at the record's depth, if there is one. */
static bool try_end(struct encoder *encoder, struct thread_state *thread, const struct record *record,
		    unsigned flags)
{
	size_t found = record->head.kind & RECORD_ALONE
			       ? lower_deeper_ranges(encoder, record)
			       : unwind(encoder, thread, record, record->head.depth + 1);

	if (!found || depth_of(&open_ranges(encoder)[found - 1]) != record->head.depth)
		return false;
	end_range(encoder, thread, found - 1, record, flags);
	return true;
}

static void add_pop(struct encoder *encoder, struct thread_state *thread, const struct record *record)
{
	unsigned flags = record->head.kind & ~(RECORD_KIND_MASK | RECORD_ALONE);

	/* A poll that could not be folded with others. */
	if (flags & RECORD_HAS_ARGS && load_word(record->bytes + 8) == FAILED_POLL_SITE)
		flags |= END_FOLDED;
	if (flags & RECORD_HAS_ARGS && load_word(record->bytes + 8) == WITHDRAWN_SITE)
		flags = (flags & ~RECORD_CUT) | END_WITHDRAWN;
	if (record->head.kind == RECORD_LABELLED_SURPLUS)
		add_labelled_surplus(encoder, thread, record);
	else if (!try_end(encoder, thread, record, flags))
		add_unmatched(encoder, thread, record);
}

static bool has_late_spans(const struct encoder *encoder, uint8_t channel)
{
	unsigned category = encoder->channels[channel].category;

	return category < CATEGORY_COUNT && CATEGORY_BIT(category) & CATEGORIES_OF_LATE_SPANS;
}

static void add_values(struct encoder *encoder, const struct record *record, uint64_t ns)
{
	unsigned kind = record->head.kind & RECORD_KIND_MASK;
	uint64_t values[RECORD_VALUES];

	memcpy(values, record->values, sizeof(values));
	if (kind == RECORD_START || kind == RECORD_STOP) {
		uint64_t happened_ns = values[1] ? tick_to_ns(&encoder->scale, values[1]) : ns;

		values[1] = happened_ns < ns ? ns - happened_ns : 0;
		encoder->head.flags |= CHUNK_HAS_ASYNC;
		if (record->args_bytes && record->args[0] == ARG_TASK)
			encoder->head.flags |= CHUNK_HAS_TASKS;
		if (encoder->watch.on_async_end)
			encoder->watch.on_async_end(encoder->watch.context, record->bytes, values[0],
						    ns - values[1]);
	} else {
		if (kind == RECORD_SPAN && has_late_spans(encoder, record->head.channel))
			encoder->head.flags |= CHUNK_HAS_LATE_SPANS;
		if (kind == RECORD_SPAN)
			tell_if_slow(encoder, record->bytes, values[1], values[2]);
		reach_back(encoder, kind == RECORD_SPAN ? values[1] : ns - values[0]);
	}
	for (int i = 0; i < RECORD_VALUES; i++)
		put(encoder, COLUMN_VALUES, values[i]);
}

static void add_sized(struct encoder *encoder, struct thread_state *thread, const struct record *record)
{
	uint64_t tick = (uint64_t)thread->position.tick_high << 32 | record->head.tick_low;
	bool is_later = sized_is_later(tick_to_ns(&encoder->scale, tick), thread->last_ns) ||
			encoder->head.first_ns > thread->last_ns || encoder->keeps_times;

	channel_define(encoder, record->head.channel);
	put(encoder, COLUMN_OPS, is_later ? OP_SIZED_LATER : OP_SIZED);
	sized_put(encoder, record->bytes);
	if (is_later)
		put_time(encoder, thread, record->head.tick_low);
}

static void name_thread(struct encoder *encoder, struct thread_state *thread, const struct record *record)
{
	size_t size = record->name_bytes < THREAD_NAME_BYTES ? record->name_bytes : THREAD_NAME_BYTES - 1;

	memcpy(thread->name, record_name(record->bytes), size);
	thread->name[size] = '\0';
	put(encoder, COLUMN_OPS, OP_THREAD_NAME);
	put_sized(encoder, COLUMN_TEXT, thread->name, size);
}

static bool emitted_by_program(const struct encoder *encoder, struct record_head head)
{
	unsigned kind = head.kind & RECORD_KIND_MASK;
	unsigned category = encoder->channels[head.channel].category;

	return kind != RECORD_TICK_HIGH && kind != RECORD_UNWIND && kind != RECORD_THREAD_NAME &&
	       kind != RECORD_STALL && !(head.kind & RECORD_CUT) &&
	       !(category < CATEGORY_COUNT && CATEGORY_BIT(category) & CATEGORIES_OF_PROCESS);
}

/* Whether the pop is for a range that was followed, although later ones were too deep. */
static bool reaches_below_limit(const struct encoder *encoder, struct record_head pop)
{
	for (size_t i = encoder->open_count; i > 0 && pop.kind & RECORD_ALONE; i--) {
		const struct open_range *open = &open_ranges(encoder)[i - 1];

		if (record_head_of(open->record).channel == pop.channel)
			return pop.depth <= depth_of(open);
	}
	return false;
}

static bool skip_too_deep(const struct encoder *encoder, struct thread_state *thread, struct record_head head)
{
	unsigned kind = head.kind & RECORD_KIND_MASK;

	if (kind == RECORD_PUSH && (encoder->open_count >= OPEN_RANGES_MAX || thread->too_deep)) {
		thread->too_deep++;
		return true;
	}
	if (thread->too_deep && (kind == RECORD_POP || kind == RECORD_POP_ARGS) &&
	    head.kind != RECORD_LABELLED_SURPLUS && !reaches_below_limit(encoder, head)) {
		thread->too_deep--;
		return true;
	}
	return false;
}

static void add_record(struct encoder *encoder, struct thread_state *thread, const struct record *record)
{
	unsigned kind = record->head.kind & RECORD_KIND_MASK;
	bool counts = emitted_by_program(encoder, record->head);
	uint64_t ns;

	if (skip_too_deep(encoder, thread, record->head)) {
		encoder->dropped += counts;
		return;
	}
	encoder->head.records += counts;
	if (kind == RECORD_TICK_HIGH)
		thread->position.tick_high = record->head.tick_low;
	if (encoder->failed)
		return;
	switch (kind) {
	case RECORD_TICK_HIGH:
		break;
	case RECORD_THREAD_NAME:
		name_thread(encoder, thread, record);
		break;
	case RECORD_UNWIND:
		if (record->head.kind & RECORD_ALONE)
			try_end(encoder, thread, record, RECORD_CUT);
		else
			unwind(encoder, thread, record, record->head.depth);
		break;
	case RECORD_SIZED:
		add_sized(encoder, thread, record);
		break;
	case RECORD_SURPLUS_POP:
		add_unmatched(encoder, thread, record);
		break;
	case RECORD_POP:
	case RECORD_POP_ARGS:
		add_pop(encoder, thread, record);
		break;
	default:
		label_put(encoder, record);
		ns = put_time(encoder, thread, record->head.tick_low);
		if (kind == RECORD_PUSH)
			open_ranges(encoder)[encoder->open_count++] =
				(struct open_range){record->bytes, ns, 0, plain_pop_for(record->bytes)};
		else if (record_is_valued(kind))
			add_values(encoder, record, ns);
	}
}

/* add_plain_pairs() checks neither the limit on depth nor for the chunk's first time. */
static bool may_add_plain_pairs(const struct encoder *encoder, const struct thread_state *thread)
{
	return !encoder->failed && encoder->open_count + BLOCK_BYTES / 16 < OPEN_RANGES_MAX &&
	       !thread->too_deep && encoder->head.first_ns <= thread->last_ns;
}

void records_finish(struct encoder *encoder, struct thread_state *thread)
{
	folds_put(encoder, thread);
	if (encoder->held_push.bytes)
		add_record(encoder, thread, &encoder->held_push);
	encoder->held_push.bytes = NULL;
}

/* A poll's pop may lie in the next block, so amid polls a block's last push is held back. */
static const uint8_t *resume_polls(struct encoder *encoder, struct thread_state *thread, const uint8_t *at,
				   const uint8_t *end)
{
	if (!encoder->held_push.bytes || at == end)
		return at;
	if (!folds_try_add(encoder, thread, &encoder->held_push, at, end)) {
		records_finish(encoder, thread);
		return at;
	}
	encoder->held_push.bytes = NULL;
	return at + FAILED_POLL_BYTES;
}

/* Returns where the next record is that needs more than an inner loop. */
static const uint8_t *add_from(struct encoder *encoder, struct thread_state *thread,
			       const struct record *record, const uint8_t *end)
{
	const uint8_t *next = record->bytes + record->size;
	unsigned kind = record->head.kind;

	if (may_fold(record) && next == end && encoder->fold_count) {
		encoder->held_push = *record;
		return next;
	}
	if (may_fold(record) && folds_try_add(encoder, thread, record, next, end))
		return next + FAILED_POLL_BYTES;
	if (encoder->fold_count)
		folds_put(encoder, thread);
	add_record(encoder, thread, record);
	/* The inner loops would take the push of the next poll. */
	if (!may_add_plain_pairs(encoder, thread) || is_failed_poll(record->bytes, next))
		return next;
	return kind == RECORD_SIZED || kind == (RECORD_PUSH | RECORD_HAS_ARGS)
		       ? add_calls(encoder, thread, next, end)
		       : add_plain_pairs(encoder, thread, next, end);
}

int encoder_add_records(struct encoder *encoder, struct thread_state *thread, const void *block, uint32_t end)
{
	const uint8_t *at = (const uint8_t *)block + thread->position.offset;
	const uint8_t *stop = (const uint8_t *)block + end;
	struct record record;

	if (end > BLOCK_END || thread->position.offset > end || (end | thread->position.offset) % 8)
		return -EBADMSG;
	columns_reserve(encoder, end - thread->position.offset);
	thread->position.offset = end;
	for (at = resume_polls(encoder, thread, at, stop); at < stop;
	     at = add_from(encoder, thread, &record, stop)) {
		if (!record_parse(at, stop, &record))
			return -EBADMSG;
		for (size_t line = 0; line < record.size; line += 64)
			__builtin_prefetch(at + PREFETCH_BYTES + line);
	}
	return 0;
}
