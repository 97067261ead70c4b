#include "analysis/import/armnn_spans.h"

#include "format/args.h"

#include <stdlib.h>

/* Later times would overflow in the reader's sums. */
#define TIME_LIMIT_NS (1ULL << 60)

enum {
	/* Many executions look at one workload, so an unbounded search could take quadratic time. */
	LINKS_SEARCHED = 64
};

static bool find_link(const struct armnn_capture *capture, const struct armnn_index *index, uint64_t entity,
		      const char *attribute, struct armnn_relationship *link)
{
	size_t place = armnn_find(index, entity);

	for (int i = 0; i < LINKS_SEARCHED && armnn_next_link(capture, index, entity, &place, link); i++)
		if (!strcmp(armnn_label_text(capture, link->attribute), attribute))
			return true;
	return false;
}

/* NULL if it has no such label. */
static const char *label_of_entity(const struct armnn_capture *capture, uint64_t entity,
				   const char *attribute)
{
	struct armnn_relationship link;

	return find_link(capture, &capture->attributes, entity, attribute, &link)
		       ? armnn_label_text(capture, link.tail)
		       : NULL;
}

static enum armnn_shape shape_of(const struct armnn_capture *capture, const struct armnn_span *span)
{
	const char *type = label_of_entity(capture, span->entity, "type");

	if (!type)
		return ARMNN_NESTED;
	/* A network's end does not reach the file, which is no sign of a crash. */
	if (!strcmp(type, "network"))
		return span->end_ns == ARMNN_NEVER ? ARMNN_MARK : ARMNN_OVERLAPPING;
	if (!strcmp(type, "mark"))
		return ARMNN_MARK;
	if (!strcmp(type, "counter"))
		return ARMNN_COUNTER;
	return !strcmp(type, "async_range") ? ARMNN_OVERLAPPING : ARMNN_NESTED;
}

bool armnn_take_span(const struct armnn_capture *capture, size_t *place, struct armnn_span *span)
{
	struct armnn_relationship link;
	struct armnn_instant instant;

	*span = (struct armnn_span){.entity = capture->moments.entries[*place].key,
				    .start_ns = ARMNN_NEVER,
				    .end_ns = ARMNN_NEVER};
	while (armnn_next_link(capture, &capture->moments, span->entity, place, &link)) {
		const char *class = armnn_class_name(capture, link.attribute);

		if (!armnn_event_instant(capture, link.tail, &instant) || instant.ns >= TIME_LIMIT_NS)
			continue;
		if (!strcmp(class, "start_of_life")) {
			span->start_ns = instant.ns;
			span->tid = instant.tid;
		} else if (!strcmp(class, "end_of_life")) {
			span->end_ns = instant.ns;
		}
	}
	span->shape = shape_of(capture, span);
	return span->start_ns != ARMNN_NEVER && span->start_ns <= span->end_ns;
}

static void add_arg(struct armnn_description *description, struct arg arg)
{
	if (description->args_bytes + arg_size(&arg) > sizeof(description->args)) {
		description->truncated = true;
		return;
	}
	arg_write(description->args + description->args_bytes, &arg);
	description->args_bytes += arg_size(&arg);
}

static struct arg counter_value(const char *key, const char *text)
{
	char *end;
	double value = strtod(text, &end);

	return *end || end == text ? arg_string(key, text) : arg_double(key, value);
}

static void add_labels(const struct armnn_capture *capture, const struct armnn_span *span,
		       struct armnn_description *description)
{
	size_t place = armnn_find(&capture->attributes, span->entity);
	struct armnn_relationship link;

	while (armnn_next_link(capture, &capture->attributes, span->entity, &place, &link)) {
		const char *key = armnn_label_text(capture, link.attribute);
		const char *text = armnn_label_text(capture, link.tail);
		bool is_arg = !strncmp(key, ARMNN_ARG_PREFIX, strlen(ARMNN_ARG_PREFIX));

		if (!strcmp(key, "name") || !strcmp(key, "type") || (span->shape == ARMNN_COUNTER && !is_arg))
			continue;
		key += is_arg ? strlen(ARMNN_ARG_PREFIX) : 0;
		add_arg(description,
			span->shape == ARMNN_COUNTER ? counter_value(key, text) : arg_string(key, text));
	}
}

/* An execution is known by what it runs: a network, or a workload, whose layer has the name. */
static void describe_execution(const struct armnn_capture *capture, uint64_t subject,
			       struct armnn_description *description)
{
	const char *backend = label_of_entity(capture, subject, "backendId");
	const char *type = label_of_entity(capture, subject, "type");
	struct armnn_relationship layer;

	if (backend)
		add_arg(description, arg_string("backendId", backend));
	if (type && !strcmp(type, "network")) {
		add_arg(description, arg_unsigned("network", subject));
	} else if (find_link(capture, &capture->owners, subject, "child", &layer)) {
		add_arg(description, arg_unsigned("layer", layer.head));
		if (!description->name)
			description->name = label_of_entity(capture, layer.head, "name");
	}
}

void armnn_describe(const struct armnn_capture *capture, const struct armnn_span *span,
		    struct armnn_description *description)
{
	struct armnn_relationship execution;

	description->name = label_of_entity(capture, span->entity, "name");
	description->truncated = false;
	description->args_bytes = 0;
	add_labels(capture, span, description);
	if (find_link(capture, &capture->owners, span->entity, "execution_of", &execution))
		describe_execution(capture, execution.head, description);
	if (!description->name)
		description->name = label_of_entity(capture, span->entity, "type");
	if (!description->name)
		description->name = "entity";
}
