#include "common/settings.h"

static const char *take_text(struct span value, char *text, size_t capacity)
{
	if (value.size >= capacity)
		return "is too long";
	memcpy(text, value.text, value.size);
	text[value.size] = '\0';
	return NULL;
}

static const char *take_size(struct span value, uint64_t *bytes)
{
	uint64_t parsed;

	if (!parse_size(value, &parsed) || !parsed)
		return "is not a size such as 64k or 4MiB";
	*bytes = parsed;
	return NULL;
}

static const char *take_rate(struct span value, uint64_t *per_second)
{
	uint64_t parsed = 0;

	if (!span_is(value, "off") && (!parse_count(value, &parsed) || parsed > 1000))
		return "is not a whole number from 0 to 1000";
	*per_second = parsed;
	return NULL;
}

static const char *take_choice(struct span value, const char *no, const char *yes, bool *chosen,
			       const char *problem)
{
	if (!span_is(value, no) && !span_is(value, yes))
		return problem;
	*chosen = span_is(value, yes);
	return NULL;
}

static const char *take_layout(struct span value, enum trace_layout *layout)
{
	static const char names[][5] = {"auto", "t0", "t1", "t2"};

	for (enum trace_layout named = LAYOUT_AUTO; named <= LAYOUT_T2; named++) {
		if (span_is(value, names[named])) {
			*layout = named;
			return NULL;
		}
	}
	return "is not auto, t0, t1 or t2";
}

static const char *take_mode(struct span value, enum recording_mode *mode)
{
	if (!span_is(value, "stream") && !span_is(value, "flight"))
		return "is not stream or flight";
	*mode = span_is(value, "flight") ? MODE_FLIGHT : MODE_STREAM;
	return NULL;
}

/* The name may hold a '>' of its own. */
static const char *take_trigger(struct span value, struct settings *settings)
{
	const char *sign = memrchr(value.text, '>', value.size);
	size_t before = sign ? (size_t)(sign - value.text) : 0;
	struct span name = span_trim(value.text, before);
	const char *problem;
	uint64_t ns;

	if (!name.size || !parse_duration(span_trim(sign + 1, value.size - before - 1), &ns))
		return "is not a name and a time such as 'request>50ms', which a shell needs in quotes";
	problem = take_text(name, settings->trigger_name, sizeof(settings->trigger_name));
	if (!problem)
		settings->trigger_ns = ns;
	return problem;
}

static const char *take(struct settings *settings, enum setting which, struct span *value)
{
	switch (which) {
	case SETTING_OUT:
		return take_text(*value, settings->out, sizeof(settings->out));
	case SETTING_BUFFER:
		return take_size(*value, &settings->buffer_bytes);
	case SETTING_RING_DIR:
		return take_text(*value, settings->ring_dir, sizeof(settings->ring_dir));
	case SETTING_ON_FULL:
		return take_choice(*value, "wait", "drop", &settings->drop_when_full, "is not wait or drop");
	case SETTING_MAX_SIZE:
		return take_size(*value, &settings->max_bytes);
	case SETTING_CLOCK:
		return take_choice(*value, "auto", "monotonic", &settings->monotonic_clock,
				   "is not auto or monotonic");
	case SETTING_CATEGORIES:
		return parse_categories(*value, &settings->categories, value);
	case SETTING_COUNTERS:
		return take_rate(*value, &settings->readings_per_second);
	case SETTING_BACKEND_EVENTS:
		return parse_switch(*value, &settings->backend_events) ? NULL : "is not on or off";
	case SETTING_ONNXIFI_ABI:
		return take_layout(*value, &settings->trace_layout);
	case SETTING_PYTHON_MODULES:
		return take_text(*value, settings->python_modules, sizeof(settings->python_modules));
	case SETTING_PYTHON_IMPORTS:
		return parse_switch(*value, &settings->python_imports) ? NULL : "is not on or off";
	case SETTING_SHAPES:
		return parse_switch(*value, &settings->shapes) ? NULL : "is not on or off";
	case SETTING_START:
		return boundary_parse(*value, true, &settings->start);
	case SETTING_STOP:
		return boundary_parse(*value, false, &settings->stop);
	case SETTING_MODE:
		return take_mode(*value, &settings->mode);
	case SETTING_FLIGHT_SIZE:
		return take_size(*value, &settings->flight_bytes);
	case SETTING_TRIGGER:
		return take_trigger(*value, settings);
	case SETTING_RUN_ID:
		return take_text(*value, settings->run_id, sizeof(settings->run_id));
	case SETTING_COUNT:
		break;
	}
	return NULL;
}

int settings_apply(struct settings *settings, enum setting which, const char *text,
		   struct setting_problem *problem)
{
	problem->value = span_of(text);
	problem->reason = problem->value.size ? take(settings, which, &problem->value) : NULL;
	return problem->reason ? -EINVAL : 0;
}

enum setting setting_named(struct span name)
{
#define X(setting, value, fallback, meaning)                                          \
	if (name.size == strlen(#setting) && !memcmp(name.text, #setting, name.size)) \
		return SETTING_##setting;
	SETTING_TABLE(X)
#undef X
	return SETTING_COUNT;
}

void settings_init(struct settings *settings)
{
	struct setting_problem problem;

	*settings = (struct settings){.categories = categories_by_default()};
#define X(setting, value, fallback, meaning) settings_apply(settings, SETTING_##setting, fallback, &problem);
	SETTING_TABLE(X)
#undef X
	settings->mode = MODE_NOT_GIVEN;
}

bool settings_want_flight(const struct settings *settings)
{
	return settings->mode == MODE_FLIGHT ||
	       (settings->mode == MODE_NOT_GIVEN && settings->trigger_name[0]);
}

bool settings_want_counters(const struct settings *settings)
{
	return settings->readings_per_second && settings->categories & CATEGORIES_OF_PROCESS;
}
