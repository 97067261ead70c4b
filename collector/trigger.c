#include "collector/trigger.h"

#include "runtime/say.h"

#include <stdio.h>

#define MARGIN_NS (100 * NS_PER_MS)
#define QUIET_NS NS_PER_SECOND

enum {
	SNAPSHOTS_MAX = 100
};

static size_t name_size_of(const uint8_t *record)
{
	return name_without_suffixes(record_name(record), record_name_bytes(record));
}

static bool has_trigger_name(struct trigger *trigger, const uint8_t *record)
{
	enum name_match match = trigger->name[0] ? name_pattern_match(&trigger->pattern, record_name(record),
								      name_size_of(record))
						 : NAME_DIFFERS;

	/* A snapshot that should not have been taken must not suppress the next. */
	if (match == NAME_PROVES_EXACT)
		trigger->quiet_until_ns = 0;
	return match;
}

/* `record` has the range's own name. Without one, the trigger's stands in. */
static void judge(struct trigger *trigger, const uint8_t *record, uint64_t start_ns, uint64_t end_ns)
{
	char name[SETTING_NAME_BYTES];
	char cause[SETTING_NAME_BYTES + 32];
	struct snapshot snapshot = {cause, name, end_ns - start_ns,
				    start_ns > MARGIN_NS ? start_ns - MARGIN_NS : 0, end_ns + MARGIN_NS};
	bool in_ms = snapshot.dur_ns >= 10 * NS_PER_MS;

	if (end_ns < start_ns || snapshot.dur_ns <= trigger->threshold_ns)
		return;
	if (end_ns < trigger->quiet_until_ns || trigger->fired == SNAPSHOTS_MAX) {
		trigger->suppressed++;
		return;
	}
	trigger->fired++;
	trigger->quiet_until_ns = end_ns + QUIET_NS;
	snprintf(name, sizeof(name), "%.*s",
		 (int)(record ? name_size_of(record) : trigger->pattern.text.size),
		 record ? (const char *)record_name(record) : trigger->name);
	snprintf(cause, sizeof(cause), "%s took %llu %s", name, snapshot.dur_ns / (in_ms ? NS_PER_MS : 1000),
		 in_ms ? "ms" : "us");
	flight_save(trigger->flight, &snapshot);
}

static void on_label(void *context, const uint8_t *record)
{
	struct trigger *trigger = context;
	unsigned kind = record_head_of(record).kind & RECORD_KIND_MASK;

	/* What looks like a glob may yet prove to be an exact name, and the sooner the better. */
	if ((!trigger->name_occurred || record_name_bytes(record) == trigger->pattern.text.size) &&
	    (kind == RECORD_PUSH || kind == RECORD_START || kind == RECORD_SPAN))
		trigger->name_occurred |= has_trigger_name(trigger, record);
}

static void on_slow_range(void *context, const uint8_t *record, uint64_t start_ns, uint64_t end_ns)
{
	struct trigger *trigger = context;

	if (!(record_head_of(record).kind & (RECORD_CUT | RECORD_FORWARDED)) &&
	    has_trigger_name(trigger, record))
		judge(trigger, record, start_ns, end_ns);
}

static void on_async_end(void *context, const uint8_t *record, uint64_t id, uint64_t ns)
{
	struct trigger *trigger = context;
	struct record_head head = record_head_of(record);
	bool is_start = (head.kind & RECORD_KIND_MASK) == RECORD_START;
	struct async_end end = {.id = id,
				.ns = ns,
				.sequence = trigger->encoder->head.sequence + 1,
				.channel = head.channel,
				.is_start = is_start,
				.watched = is_start && has_trigger_name(trigger, record),
				.cut = head.kind & RECORD_CUT};

	async_ends_add(&trigger->flight->unpaired, &end);
}

static void on_async_range(void *trigger, const struct async_end *start, const struct async_end *stop)
{
	if (start->watched && !start->cut && !stop->cut)
		judge(trigger, NULL, start->ns, stop->ns);
}

void trigger_judge_async(struct trigger *trigger)
{
	async_ends_pair(&trigger->flight->unpaired, on_async_range, trigger);
}

void trigger_start(struct trigger *trigger, struct flight *flight, struct encoder *encoder)
{
	const struct settings *settings = &flight->file->facts->settings;

	*trigger = (struct trigger){.name = settings->trigger_name,
				    .threshold_ns = settings->trigger_ns,
				    .flight = flight,
				    .encoder = encoder};
	name_pattern_init(&trigger->pattern, trigger->name);
	encoder->watch.context = trigger;
	/* The flight recorder needs to know which starts are open, with or without a trigger. */
	if (flight->capacity)
		encoder->watch.on_async_end = on_async_end;
	if (trigger->name[0])
		encoder->watch = (struct encoder_watch){trigger, trigger->threshold_ns, on_slow_range,
							on_async_end, on_label};
}

void trigger_end(struct trigger *trigger)
{
	if (!trigger->name[0])
		return;
	if (!trigger->name_occurred)
		say(SETTING_PREFIX "TRIGGER: no range named '%s' was recorded", trigger->name);
	TRACE_FILE_NOTE(trigger->flight->file, "trigger", arg_string("name", trigger->name),
			arg_unsigned("threshold_ns", trigger->threshold_ns),
			arg_unsigned("fired", trigger->fired),
			arg_unsigned("suppressed", trigger->suppressed));
	trace_file_write_notes(trigger->flight->file);
}
