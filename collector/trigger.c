#include "collector/trigger.h"

#include "common/boundary.h"
#include "format/record.h"
#include "runtime/capture.h"
#include "runtime/say.h"

#include <stdio.h>

#define MARGIN_NS (100 * NS_PER_MS)
#define QUIET_NS NS_PER_SECOND

enum {
	SNAPSHOTS_MAX = 100
};

static bool has_trigger_name(const uint8_t *record)
{
	const char *wanted = capture.trigger.name;
	const char *name = (const char *)record + 16;
	size_t size = load_word(record + 8) >> SITE_BITS;
	size_t wanted_size = strlen(wanted);

	return wanted_size && size >= wanted_size && !memcmp(name, wanted, wanted_size) &&
	       (size == wanted_size || name_without_suffixes(name, size) == wanted_size);
}

static void describe(char *cause, size_t capacity, const char *name, uint64_t dur_ns)
{
	bool in_ms = dur_ns >= 10 * NS_PER_MS;
	unsigned long long amount = dur_ns / (in_ms ? NS_PER_MS : 1000);

	snprintf(cause, capacity, "%s took %llu %s", name, amount, in_ms ? "ms" : "us");
}

static void judge(uint64_t start_ns, uint64_t end_ns)
{
	struct trigger *trigger = &capture.trigger;
	char cause[SETTING_NAME_BYTES + 32];
	struct snapshot snapshot = {cause, capture.trigger.name, end_ns - start_ns,
				    start_ns > MARGIN_NS ? start_ns - MARGIN_NS : 0, end_ns + MARGIN_NS};

	if (end_ns < start_ns || snapshot.dur_ns <= capture.settings.trigger_ns)
		return;
	if (end_ns < trigger->quiet_until_ns || trigger->fired == SNAPSHOTS_MAX) {
		trigger->suppressed++;
		return;
	}
	trigger->fired++;
	trigger->quiet_until_ns = end_ns + QUIET_NS;
	describe(cause, sizeof(cause), snapshot.name, snapshot.dur_ns);
	flight_save(&capture.flight, &snapshot);
}

static void on_label(void *context __attribute__((unused)), const uint8_t *record)
{
	unsigned kind = record_head_of(record).kind & RECORD_KIND_MASK;

	if (!capture.trigger.name_occurred &&
	    (kind == RECORD_PUSH || kind == RECORD_START || kind == RECORD_SPAN))
		capture.trigger.name_occurred = has_trigger_name(record);
}

static void on_slow_range(void *context __attribute__((unused)), const uint8_t *record, uint64_t start_ns,
			  uint64_t end_ns)
{
	if (!(record_head_of(record).kind & (RECORD_CUT | RECORD_FORWARDED)) && has_trigger_name(record))
		judge(start_ns, end_ns);
}

/* A stop may come first, since the rings are drained one after another. */
static void on_async_end(void *context __attribute__((unused)), const uint8_t *record, uint64_t id,
			 uint64_t ns)
{
	struct record_head head = record_head_of(record);
	bool is_start = (head.kind & RECORD_KIND_MASK) == RECORD_START;
	struct async_half half = {.id = id,
				  .ns = ns,
				  .sequence = capture.encoder.head.sequence + 1,
				  .channel = head.channel,
				  .is_start = is_start,
				  .watched = is_start && has_trigger_name(record),
				  .cut = head.kind & RECORD_CUT};
	struct async_half other;

	if (halves_match(&capture.trigger.halves, &half, &other) && (half.watched || other.watched) &&
	    !half.cut && !other.cut)
		judge(is_start ? ns : other.ns, is_start ? other.ns : ns);
}

void trigger_start(void)
{
	struct encoder_watch *watch = &capture.encoder.watch;

	capture.trigger.name = capture.settings.trigger_name;
	/* The flight recorder needs to know which starts are open, with or without a trigger. */
	if (capture.flight.capacity)
		watch->on_async_end = on_async_end;
	if (capture.trigger.name[0])
		*watch = (struct encoder_watch){NULL, capture.settings.trigger_ns, on_slow_range,
						on_async_end, on_label};
}

void trigger_end(void)
{
	const struct trigger *trigger = &capture.trigger;
	const char *name = capture.trigger.name;
	struct buffer notes = {0};

	if (!name[0])
		return;
	if (!trigger->name_occurred)
		say(SETTING_PREFIX "TRIGGER: no range named '%s' was recorded", name);
	if (!note_begin(&notes, "trigger") && !note_add(&notes, arg_string("name", name)) &&
	    !note_add(&notes, arg_unsigned("threshold_ns", capture.settings.trigger_ns)) &&
	    !note_add(&notes, arg_unsigned("fired", trigger->fired)) &&
	    !note_add(&notes, arg_unsigned("suppressed", trigger->suppressed)))
		trace_file_add_notes(&capture.file, &notes);
	buffer_free(&notes);
}
