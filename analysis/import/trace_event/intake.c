/* Turns an event into items or halves, by its phase. */
#include "analysis/import/trace_event/conversion.h"
#include "analysis/import/trace_event/dialects.h"
#include "analysis/import/trace_event/names.h"

#include <math.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Times below 0 are moved up later, and must then fit the decoder's 61 bits: until the year 2042. */
#define EARLIEST_NS (-(1LL << 52))
#define LATEST_NS ((1LL << 61) - (1LL << 53))

enum family {
	FAMILY_SLICE = 1,
	FAMILY_ASYNC,
	FAMILY_FLOW,
	FAMILY_BOUND_FLOW
};

/* An event, with what has been made of it so far. */
struct intake {
	struct conversion *conversion;
	struct json_event *event;
	struct own_meaning own;
	struct item item;
};

static const char *field(const struct intake *intake, enum event_field which)
{
	return intake->event->fields[which].text;
}

static bool is_set(const struct intake *intake, enum event_field which)
{
	bool on = false;

	return intake->event->fields[which].is_given && parse_switch(span_of(field(intake, which)), &on) &&
	       on;
}

static int skip(const struct intake *intake, enum skip_cause cause)
{
	intake->conversion->skipped[cause]++;
	return 0;
}

static int store_payload(struct intake *intake)
{
	struct conversion *conversion = intake->conversion;
	const struct json_event *event = intake->event;
	int category = tracks_category(conversion, field(intake, EVENT_CATEGORY), intake->own.domain);
	struct payload_head head = {(uint16_t)category, (uint16_t)event->name_bytes,
				    (uint16_t)event->args_bytes,
				    intake->own.record_flags | (event->is_truncated ? RECORD_TRUNCATED : 0),
				    intake->own.is_folded};
	struct store *store = &conversion->payloads;
	int error;

	if (category < 0)
		return -1;
	intake->item.payload =
		store->size << PAYLOAD_SIZE_BITS | (sizeof(head) + head.name_bytes + head.args_bytes);
	intake->item.end_payload = intake->own.has_end_args ? intake->item.payload : 0;
	error = store_append(store, &head, sizeof(head)) ?: store_append(store, event->name, event->name_bytes)
		?: store_append(store, event->args, event->args_bytes);
	return error ? import_fail_to_store(&conversion->import, error) : 0;
}

static int add_item(struct intake *intake, enum item_shape shape)
{
	struct sorter *items = &intake->conversion->items;

	intake->item.shape = shape;
	return store_payload(intake)
		       ?: sorter_add(items, &intake->item) ? conversion_check(intake->conversion, items)
							   : 0;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH64(text, strlen(text), seed);
}

/* 26, "26" and "0x1a" are one id. */
static uint64_t hash_id(const char *text, uint64_t seed)
{
	char *end;
	uint64_t number = strtoull(text, &end, text[0] == '0' && (text[1] | ' ') == 'x' ? 16 : 10);

	return *end || number == UINT64_MAX ? hash_text(text, seed) : XXH64(&number, sizeof(number), ~seed);
}

static uint64_t group_by_id(const struct intake *intake, uint64_t seed)
{
	const struct word *fields = intake->event->fields;

	seed = hash_text(field(intake, EVENT_SCOPE), hash_text(field(intake, EVENT_CATEGORY), seed));
	if (fields[EVENT_LOCAL_ID].is_given)
		return hash_id(fields[EVENT_LOCAL_ID].text, seed + 1 + process_of_track(intake->item.track));
	return hash_id(fields[fields[EVENT_GLOBAL_ID].is_given ? EVENT_GLOBAL_ID : EVENT_ID].text, seed);
}

static int add_half(struct intake *intake, uint64_t group, enum half_role role, struct item item)
{
	const struct json_event *event = intake->event;
	struct sorter *halves = &intake->conversion->halves;
	struct half half = {group,
			    item.start,
			    role > HALF_END ? role : 0,
			    event->name_bytes ? XXH64(event->name, event->name_bytes, 0) | 1 : 0,
			    role,
			    item};

	return sorter_add(halves, &half) ? conversion_check(intake->conversion, halves) : 0;
}

/* With the slice's own key, an end is sorted right after it, and before any slice inside that begins with it.
 */
static int add_bound_flow(struct intake *intake)
{
	bool in = is_set(intake, EVENT_FLOW_IN);
	bool out = is_set(intake, EVENT_FLOW_OUT);
	struct item end = intake->item;

	if (!intake->event->fields[EVENT_BIND_ID].is_given || !(in || out))
		return 0;
	end.shape = ITEM_EFFECT;
	return add_half(intake, hash_id(field(intake, EVENT_BIND_ID), FAMILY_BOUND_FLOW),
			!in   ? HALF_FLOW_START
			: out ? HALF_FLOW_STEP
			      : HALF_FLOW_IN,
			end);
}

static int take_flow(struct intake *intake, enum half_role role)
{
	bool is_on_next = role == HALF_FLOW_END && strcmp(field(intake, EVENT_BINDING), "e") != 0;

	intake->item.shape = is_on_next ? ITEM_EFFECT_ON_NEXT : ITEM_EFFECT;
	intake->item.precedence = is_on_next ? PRECEDENCE_FIRST : PRECEDENCE_OF_FLOW;
	return add_half(intake, group_by_id(intake, hash_text(intake->event->name, FAMILY_FLOW)), role,
			intake->item);
}

static bool holds(const struct item *outer, const struct item *inner)
{
	return outer->track == inner->track && outer->start <= inner->start &&
	       inner->end_ns <= outer->end_ns && outer->precedence < inner->precedence &&
	       inner->end_ns > ns_of_key(inner->start);
}

/* Of two slices with the same times, the outer is the one that the file would write so: first, or last. */
static void order_slice(struct conversion *conversion, struct item *slice)
{
	conversion->inner_first_votes +=
		holds(slice, &conversion->last_slice) - holds(&conversion->last_slice, slice);
	conversion->last_slice = *slice;
	if ((conversion->is_export || conversion->inner_first_votes > 0) &&
	    slice->end_ns > ns_of_key(slice->start))
		slice->order = ~slice->order;
}

static int take_complete(struct intake *intake)
{
	struct item *item = &intake->item;
	int64_t dur_ns;

	if (!parse_microseconds(field(intake, EVENT_DUR), &dur_ns) || dur_ns < 0 ||
	    dur_ns > LATEST_NS - item->end_ns)
		return skip(intake, SKIP_BAD_LENGTH);
	item->end_ns += dur_ns;
	if (intake->own.is_on_lane)
		return add_item(intake, ITEM_ON_LANE);
	item->precedence = PRECEDENCE_OF_SLICE(dur_ns);
	order_slice(intake->conversion, item);
	item->is_open = intake->own.is_open;
	return add_item(intake, ITEM_SLICE) ?: add_bound_flow(intake);
}

static int take_paired(struct intake *intake, enum item_shape shape, enum half_role role)
{
	struct item *item = &intake->item;
	uint64_t group = shape == ITEM_SLICE ? XXH64(&item->track, sizeof(item->track), FAMILY_SLICE)
					     : group_by_id(intake, FAMILY_ASYNC);

	if (store_payload(intake))
		return -1;
	if (role == HALF_END)
		item->end_payload = intake->event->args_bytes ? item->payload : 0;
	item->shape = is_set(intake, EVENT_CROSSING) ? ITEM_SLICE : shape;
	item->precedence = shape == ITEM_SLICE ? PRECEDENCE_OF_FLOW : PRECEDENCE_LAST;
	item->number = intake->own.async_id;
	item->is_open = intake->own.is_open;
	return add_half(intake, group, role, *item) ?: add_bound_flow(intake);
}

/* Only numbers stay. onert writes them as strings. */
static void keep_values(struct json_event *event, locale_t c_locale)
{
	const uint8_t *at = event->args;
	uint8_t values[ARGS_MAX_BYTES];
	size_t size = 0;
	struct arg arg;

	while (next_arg(event, &at, &arg)) {
		char text[WORD_BYTES];
		double real;

		if (arg.type == ARG_STRING &&
		    copy_text(text, sizeof(text), arg.text, arg.bits < sizeof(text) ? arg.bits : 0))
			parse_arg_number(text, c_locale, &arg);
		memcpy(&real, &arg.bits, sizeof(real));
		if (arg.type == ARG_STRING || arg.type == ARG_BOOL ||
		    (arg.type == ARG_DOUBLE && !isfinite(real)))
			continue;
		if (size + arg_size(&arg) > sizeof(values))
			event->is_truncated = true;
		else
			size = (size_t)(arg_write(values + size, &arg) - values);
	}
	event->args_bytes = size;
	memcpy(event->args, values, size);
}

static int take_counter(struct intake *intake)
{
	struct json_event *event = intake->event;
	size_t room = sizeof(event->name) - event->name_bytes;

	keep_values(event, intake->conversion->c_locale);
	if (!event->args_bytes)
		return skip(intake, SKIP_NO_VALUE);
	/* Each id is a counter of its own. */
	if (event->fields[EVENT_ID].is_given && room > WORD_BYTES + strlen("[]"))
		event->name_bytes +=
			(size_t)sprintf(event->name + event->name_bytes, "[%s]", field(intake, EVENT_ID));
	return add_item(intake, ITEM_COUNTER);
}

static int take_phase(struct intake *intake, char phase)
{
	switch (phase) {
	case 'X':
		return take_complete(intake);
	case 'B':
	case 'E':
		return take_paired(intake, ITEM_SLICE, phase == 'B' ? HALF_BEGIN : HALF_END);
	case 'b':
	case 'S':
		return take_paired(intake, ITEM_ASYNC, HALF_BEGIN);
	case 'e':
	case 'F':
		return take_paired(intake, ITEM_ASYNC, HALF_END);
	case 's':
	case 't':
	case 'f':
		return take_flow(intake, phase == 's'   ? HALF_FLOW_START
					 : phase == 't' ? HALF_FLOW_STEP
							: HALF_FLOW_END);
	case 'C':
		return take_counter(intake);
	default:
		return add_item(intake, intake->own.is_on_lane ? ITEM_ON_LANE : ITEM_MARK);
	}
}

int conversion_take(struct conversion *conversion, struct json_event *event)
{
	struct intake intake = {.conversion = conversion, .event = event};
	const char *phase = field(&intake, EVENT_PHASE);
	const struct json_thread *thread;
	int64_t ns;

	if (!*phase)
		return skip(&intake, SKIP_NO_PHASE);
	if (!conversion->phase_count++)
		conversion->is_onnxruntime = !strcmp(field(&intake, EVENT_CATEGORY), "Session");
	if (!strcmp(phase, "M"))
		return take_metadata(conversion, event);
	if (phase[1] || !strchr("XBEbeSFstfCiInTpR", *phase))
		return skip(&intake, SKIP_PHASE);
	if (is_decoration(conversion, event))
		return 0;
	if (!parse_microseconds(field(&intake, EVENT_TS), &ns) || ns < EARLIEST_NS || ns > LATEST_NS)
		return skip(&intake, SKIP_BAD_TIME);
	thread = tracks_thread(conversion, field(&intake, EVENT_PID), field(&intake, EVENT_TID));
	if (!thread)
		return -1;
	if (conversion->is_export)
		take_own_args(conversion, event, &intake.own);
	else
		settle_name(event, intake.own.domain);
	conversion->least_ns = ns < conversion->least_ns ? ns : conversion->least_ns;
	intake.item = (struct item){thread->track,   sorter_key_of(ns),
				    PRECEDENCE_LAST, conversion->phase_count,
				    .end_ns = ns,    .end_thread = (uint32_t)thread->track};
	return take_phase(&intake, *phase);
}
