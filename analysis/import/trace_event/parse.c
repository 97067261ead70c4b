/* Follows the parser's tokens: it gathers the fields of each event, and what the file says of itself. */
#include "analysis/import/trace_event/conversion.h"
#include "analysis/import/trace_event/json_file.h"

#include <stdlib.h>

enum {
	DEPTH_MAX = 1 << 20, /* the parser keeps a byte for each level */
	/* The depth of the tokens in an event, below that of the array of events. */
	IN_EVENT = 1,
	IN_MEMBER
};

/* The member of an event, or of the file's object, whose value is being read. */
enum member {
	MEMBER_OTHER,
	MEMBER_NAME,
	MEMBER_ARGS,
	MEMBER_ID2,
	MEMBER_EVENTS,
	MEMBER_DISTRIBUTED,
	MEMBER_VIZTRACER,
};

enum scalar {
	SCALAR_NULL,
	SCALAR_BOOL,
	SCALAR_NUMBER,
	SCALAR_STRING
};

struct gatherer {
	struct conversion *conversion;
	struct json_file file;
	size_t depth;
	size_t events_depth; /* 0 outside the array of events */
	bool is_object_form;
	bool has_members;
	enum member member;
	struct word *word; /* where the next scalar goes, if anywhere */
	/* An argument that is an array or an object is kept as its JSON. */
	size_t nested_bytes;
	char nested[ARG_TEXT_MAX_BYTES + sizeof(uint32_t)];
	size_t key_bytes;
	char key[ARG_KEY_MAX_BYTES + 1];
	struct json_event event;
};

static bool key_is(struct span key, const char *name)
{
	return key.size == strlen(name) && !memcmp(key.text, name, key.size);
}

static bool is_in_args(const struct gatherer *gatherer)
{
	return gatherer->events_depth && gatherer->member == MEMBER_ARGS &&
	       gatherer->depth >= gatherer->events_depth + IN_MEMBER;
}

static bool is_in_nested_arg(const struct gatherer *gatherer)
{
	return is_in_args(gatherer) && gatherer->depth > gatherer->events_depth + IN_MEMBER;
}

static void add_arg(struct gatherer *gatherer, struct arg arg)
{
	arg.key = gatherer->key;
	arg.key_bytes = (uint8_t)gatherer->key_bytes;
	json_event_add_arg(&gatherer->event, arg);
}

/* It stops a little past what an argument keeps, so that the argument is cut and flagged. */
static void put_nested(struct gatherer *gatherer, char byte)
{
	if (gatherer->nested_bytes < sizeof(gatherer->nested))
		gatherer->nested[gatherer->nested_bytes++] = byte;
}

static void begin_nested_value(struct gatherer *gatherer)
{
	char last = gatherer->nested[gatherer->nested_bytes - 1];

	if (last != '[' && last != '{' && last != ':')
		put_nested(gatherer, ',');
}

static void put_nested_escape(struct gatherer *gatherer, char byte)
{
	char escape[sizeof("\\u0000")];

	snprintf(escape, sizeof(escape), byte < ' ' ? "\\u%04x" : "\\%c", byte & 0x7f);
	for (const char *at = escape; *at; at++)
		put_nested(gatherer, *at);
}

static void add_to_nested(struct gatherer *gatherer, enum scalar type, struct span value)
{
	begin_nested_value(gatherer);
	if (type == SCALAR_STRING)
		put_nested(gatherer, '"');
	for (const char *at = value.text; at < value.text + value.size; at++)
		((uint8_t)*at < ' ' || *at == '"' || *at == '\\' ? put_nested_escape : put_nested)(gatherer,
												   *at);
	if (type == SCALAR_STRING)
		put_nested(gatherer, '"');
}

static void add_scalar_arg(struct gatherer *gatherer, enum scalar type, struct span value)
{
	struct arg arg = {.type = ARG_STRING, .text = value.text, .bits = value.size};
	char number[WORD_BYTES];

	if (type == SCALAR_BOOL)
		arg = arg_bool("", value.text[0] == 't');
	if (type == SCALAR_NUMBER && copy_text(number, sizeof(number), value.text, value.size) == value.size)
		parse_arg_number(number, gatherer->conversion->c_locale, &arg);
	if (type != SCALAR_NULL)
		add_arg(gatherer, arg);
}

static int take_scalar(struct gatherer *gatherer, enum scalar type, struct span value)
{
	struct json_event *event = &gatherer->event;

	if (is_in_nested_arg(gatherer)) {
		add_to_nested(gatherer, type, value);
	} else if (is_in_args(gatherer)) {
		add_scalar_arg(gatherer, type, value);
	} else if (gatherer->depth == gatherer->events_depth) {
		gatherer->conversion->skipped[SKIP_NO_PHASE] += type != SCALAR_NULL;
	} else if (type != SCALAR_NULL && gatherer->word) {
		copy_text(gatherer->word->text, WORD_BYTES, value.text, value.size);
		gatherer->word->is_given = true;
	} else if (type != SCALAR_NULL && gatherer->member == MEMBER_NAME) {
		event->name_bytes = copy_text(event->name, sizeof(event->name), value.text, value.size);
		event->is_truncated |= event->name_bytes < value.size;
	}
	gatherer->word = NULL;
	return true;
}

static int on_null(void *gatherer)
{
	return take_scalar(gatherer, SCALAR_NULL, span_of("null"));
}

static int on_bool(void *gatherer, int value)
{
	return take_scalar(gatherer, SCALAR_BOOL, span_of(value ? "true" : "false"));
}

static int on_number(void *gatherer, const char *text, size_t size)
{
	return take_scalar(gatherer, SCALAR_NUMBER, (struct span){text, size});
}

static int on_string(void *gatherer, const unsigned char *text, size_t size)
{
	return take_scalar(gatherer, SCALAR_STRING, (struct span){(const char *)text, size});
}

static struct word *field_for(struct json_event *event, struct span key)
{
#define X(constant, name)      \
	if (key_is(key, name)) \
		return &event->fields[EVENT_##constant];
	EVENT_FIELD_TABLE(X)
#undef X
	return NULL;
}

static void take_event_key(struct gatherer *gatherer, struct span key)
{
	if (is_in_nested_arg(gatherer)) {
		add_to_nested(gatherer, SCALAR_STRING, key);
		put_nested(gatherer, ':');
	} else if (is_in_args(gatherer)) {
		gatherer->key_bytes = copy_text(gatherer->key, sizeof(gatherer->key), key.text, key.size);
	} else if (gatherer->depth == gatherer->events_depth + IN_EVENT) {
		gatherer->has_members = true;
		gatherer->word = field_for(&gatherer->event, key);
		gatherer->member = key_is(key, "name")   ? MEMBER_NAME
				   : key_is(key, "args") ? MEMBER_ARGS
				   : key_is(key, "id2")  ? MEMBER_ID2
							 : MEMBER_OTHER;
	} else if (gatherer->member == MEMBER_ID2 && (key_is(key, "local") || key_is(key, "global"))) {
		gatherer->word = field_for(&gatherer->event, key);
	}
}

/* But for the events, these are torch.profiler's and viztracer's. */
static void take_file_key(struct gatherer *gatherer, struct span key)
{
	struct conversion *conversion = gatherer->conversion;

	if (gatherer->depth == 1) {
		gatherer->member = key_is(key, "traceEvents")          ? MEMBER_EVENTS
				   : key_is(key, "distributedInfo")    ? MEMBER_DISTRIBUTED
				   : key_is(key, "viztracer_metadata") ? MEMBER_VIZTRACER
								       : MEMBER_OTHER;
		gatherer->word = key_is(key, "baseTimeNanoseconds") ? &conversion->base_ns
				 : key_is(key, "host_name")         ? &conversion->host
								    : NULL;
	} else if (gatherer->depth == 2 && gatherer->member == MEMBER_DISTRIBUTED) {
		gatherer->word = key_is(key, "rank")         ? &conversion->rank
				 : key_is(key, "world_size") ? &conversion->world_size
							     : NULL;
	} else if (gatherer->depth == 2 && gatherer->member == MEMBER_VIZTRACER) {
		gatherer->word = key_is(key, "overflow") ? &conversion->overflow : NULL;
	}
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
	struct gatherer *gatherer = context;

	(gatherer->events_depth ? take_event_key : take_file_key)(gatherer,
								  (struct span){(const char *)text, size});
	return true;
}

static void begin_event(struct gatherer *gatherer, bool is_object)
{
	struct json_event *event = &gatherer->event;

	for (size_t i = 0; i < EVENT_FIELDS; i++) {
		event->fields[i].is_given = false;
		event->fields[i].text[0] = '\0';
	}
	event->name[0] = '\0';
	event->name_bytes = event->args_bytes = 0;
	event->is_truncated = false;
	gatherer->has_members = !is_object;
	gatherer->member = MEMBER_OTHER;
}

static void open_in_event(struct gatherer *gatherer, bool is_object)
{
	size_t level = gatherer->depth - gatherer->events_depth;

	if (level == IN_EVENT)
		begin_event(gatherer, is_object);
	if (level == IN_MEMBER && (!is_object || gatherer->member == MEMBER_NAME))
		gatherer->member = MEMBER_OTHER;
	if (!is_in_nested_arg(gatherer))
		return;
	if (level == IN_MEMBER + 1)
		gatherer->nested_bytes = 0;
	else
		begin_nested_value(gatherer);
	put_nested(gatherer, is_object ? '{' : '[');
}

static int take_opening(struct gatherer *gatherer, bool is_object)
{
	gatherer->word = NULL;
	gatherer->is_object_form |= !gatherer->depth && is_object;
	if (++gatherer->depth > DEPTH_MAX) {
		gatherer->file.refusal = "arrays and objects are nested over a million deep";
		return false;
	}
	if (gatherer->events_depth) {
		open_in_event(gatherer, is_object);
	} else if (!is_object &&
		   (gatherer->depth == 1 || (gatherer->depth == 2 && gatherer->member == MEMBER_EVENTS))) {
		gatherer->events_depth = gatherer->depth;
		gatherer->conversion->has_events = true;
	}
	return true;
}

static int take_closing(struct gatherer *gatherer, bool is_object)
{
	size_t level = gatherer->depth - gatherer->events_depth;

	if (is_in_nested_arg(gatherer))
		put_nested(gatherer, is_object ? '}' : ']');
	if (is_in_nested_arg(gatherer) && level == IN_MEMBER + 1)
		add_arg(gatherer, (struct arg){.type = ARG_STRING,
					       .text = gatherer->nested,
					       .bits = gatherer->nested_bytes});
	gatherer->depth--;
	if (!level) {
		gatherer->events_depth = 0;
		gatherer->member = MEMBER_OTHER;
	}
	/* Writers that put a comma after each event end with an empty one. */
	if (!gatherer->events_depth || level != IN_EVENT || !gatherer->has_members)
		return true;
	return !conversion_take(gatherer->conversion, &gatherer->event);
}

static int on_object(void *gatherer)
{
	return take_opening(gatherer, true);
}

static int on_object_end(void *gatherer)
{
	return take_closing(gatherer, true);
}

static int on_array(void *gatherer)
{
	return take_opening(gatherer, false);
}

static int on_array_end(void *gatherer)
{
	return take_closing(gatherer, false);
}

int conversion_parse(struct conversion *conversion)
{
	static const yajl_callbacks callbacks = {on_null,       on_bool,   NULL,        NULL,
						 on_number,     on_string, on_object,   on_key,
						 on_object_end, on_array,  on_array_end};
	struct gatherer *gatherer = calloc(1, sizeof(*gatherer));
	int result;

	if (!gatherer)
		return reader_fail(conversion->import.reader, "out of memory");
	gatherer->conversion = conversion;
	gatherer->file = (struct json_file){.callbacks = &callbacks, .context = gatherer};
	result = json_file_read(&gatherer->file, &conversion->import);
	conversion->hash = gatherer->file.hash ?: 1;
	conversion->size = gatherer->file.size;
	conversion->is_unclosed = gatherer->depth && (gatherer->is_object_form || !conversion->has_events);
	conversion->is_cut =
		gatherer->events_depth && (gatherer->depth > gatherer->events_depth || gatherer->file.is_cut);
	free(gatherer);
	return result;
}
