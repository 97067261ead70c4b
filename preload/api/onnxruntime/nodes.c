/*
 * A profile looks like JSON, but the runtime does not escape the names in it. It always writes the same
 * members in the same way, so we search for those.
 */
#include "preload/api/onnxruntime/nodes.h"

#include "abi/onnxruntime.h"
#include "format/node_spans.h"
#include "preload/record/event.h"
#include "runtime/say.h"

#include <sys/mman.h>
#include <sys/stat.h>

#define EVENT_START "\n{\"cat\" : \""
#define NODE_NAME_END "_kernel_time\",\"args\" : {"

enum {
	SHAPES_BYTES = 512,
	NS_PER_US = 1000
};

struct text {
	const char *at; /* NULL if what was sought is absent */
	const char *end;
};

static struct text after(struct text text, const char *mark)
{
	const char *found =
		text.at ? memmem(text.at, (size_t)(text.end - text.at), mark, strlen(mark)) : NULL;

	return (struct text){found ? found + strlen(mark) : NULL, text.end};
}

static struct text before(struct text text, const char *mark)
{
	const char *past = after(text, mark).at;

	return past ? (struct text){text.at, past - strlen(mark)} : (struct text){0};
}

static uint64_t number_after(struct text text, const char *mark)
{
	uint64_t number = 0;

	for (text = after(text, mark); text.at && text.at < text.end && *text.at >= '0' && *text.at <= '9';)
		number = number * 10 + (uint64_t)(*text.at++ - '0');
	return number;
}

static struct arg arg_between(const char *key, struct text text, const char *mark)
{
	struct arg arg = arg_string(key, NULL);

	text = before(after(text, mark), "\"");
	if (text.at && text.end - text.at <= SHAPES_BYTES) {
		arg.text = text.at;
		arg.bits = (uint64_t)(text.end - text.at);
	}
	return arg;
}

/* Makes `float[2,3] int64[2]` of the list that `text` begins in. If it fills `out`, it was cut. */
static struct arg arg_shapes(const char *key, char out[SHAPES_BYTES], struct text text)
{
	struct arg arg = arg_make(key, ARG_STRING, 0);

	arg.text = out;
	for (int depth = 0; text.at && text.at < text.end && arg.bits < SHAPES_BYTES; text.at++) {
		depth += (*text.at == '[') - (*text.at == ']');
		if (depth < 0)
			break;
		if (!strchr("{}\":", *text.at))
			out[arg.bits++] = (char)(*text.at == ',' && !depth ? ' ' : *text.at);
	}
	return arg;
}

static void record_node(struct text event, struct text name, uint64_t session, uint64_t start_ns)
{
	const struct text members = {name.end, event.end};
	char shapes[2][SHAPES_BYTES];
	const struct arg inputs = arg_shapes("inputs", shapes[0], after(members, "\"input_type_shape\" : ["));
	const struct arg outputs =
		arg_shapes("outputs", shapes[1], after(members, "\"output_type_shape\" : ["));
	const struct arg args[] = {arg_unsigned("session", session),
				   arg_between("op_type", members, "\"op_name\" : \""),
				   arg_between("provider", members, "\"provider\" : \""), inputs, outputs};
	/* The runtime rounds down, so the middle of that microsecond is the best guess. */
	uint64_t offset_ns = number_after(event, "\"ts\" :") * NS_PER_US + NS_PER_US / 2;
	size_t size = (size_t)(name.end - name.at);
	bool is_whole = inputs.bits < SHAPES_BYTES && outputs.bits < SHAPES_BYTES && size <= NAME_MAX_BYTES;

	event_record(&(struct entry){.kind = RECORD_SPAN | (is_whole ? 0 : RECORD_TRUNCATED),
				     .channel = CATEGORY_ONNXRUNTIME,
				     .name = name.at,
				     .name_bytes = size <= NAME_MAX_BYTES ? size
									  : text_fit(name.at, NAME_MAX_BYTES),
				     .values = {number_after(event, "\"tid\" :"), start_ns + offset_ns,
						number_after(event, "\"dur\" :") * NS_PER_US},
				     .args = args,
				     .arg_count = COUNT_OF(args)});
}

static void record_notice(const char *name, uint64_t session, uint64_t at_ns)
{
	const struct arg arg = arg_unsigned("session", session);
	struct entry entry = entry_named(RECORD_SPAN, CATEGORY_ONNXRUNTIME, NULL, name);

	entry.values[1] = at_ns;
	entry.args = &arg;
	entry.arg_count = 1;
	event_record(&entry);
}

/* Events stand in the order of their ends. */
static void tell_of_limit(struct text last, uint64_t session, uint64_t start_ns)
{
	uint64_t end_us = number_after(last, "\"ts\" :") + number_after(last, "\"dur\" :");

	record_notice(ORT_PROFILE_FULL, session, start_ns + end_us * NS_PER_US);
	say_once("ONNX Runtime's profile of a session ends at %d events; its later runs have no nodes",
		 ORT_PROFILE_EVENTS_MAX);
}

static void record_all(struct text all, uint64_t session, uint64_t start_ns)
{
	struct text event = {0};
	size_t count = 0;

	for (struct text rest = after(all, EVENT_START); rest.at; count++) {
		struct text next = after(rest, EVENT_START);
		struct text name;

		event = (struct text){rest.at, next.at ?: rest.end};
		name = before(after(event, "\"name\" :\""), NODE_NAME_END);
		/* A child's profile begins with what its parent ran. */
		if (name.at && !strncmp(event.at, "Node", strlen("Node")) &&
		    number_after(event, "\"pid\" :") == (uint64_t)capture_facts.pid)
			record_node(event, name, session, start_ns);
		rest = next;
	}
	if (count >= ORT_PROFILE_EVENTS_MAX)
		tell_of_limit(event, session, start_ns);
	/* A model may be folded into constants. */
	if (!after(all, EVENT_START "Node").at && after(all, "\"name\" :\"model_run\"").at)
		record_notice(ORT_PROFILE_EMPTY, session, monotonic_ns());
}

int nodes_record(int fd, uint64_t session, uint64_t start_ns)
{
	struct stat status;
	const char *text;
	size_t size;
	bool is_whole;

	if (fstat(fd, &status))
		return -errno;
	size = (size_t)status.st_size;
	text = size >= 3 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	if (text == MAP_FAILED)
		return -errno;
	is_whole = text && !memcmp(text + size - 3, "\n]\n", 3);
	if (is_whole)
		record_all((struct text){text, text + size}, session, start_ns);
	if (text)
		munmap((void *)text, size);
	if (!is_whole)
		say_once("ONNX Runtime could not write all of its profile; nodes are not recorded");
	return 0;
}

void nodes_announce(uint64_t session)
{
	record_notice(ORT_PROFILE_BEGUN, session, monotonic_ns());
}
