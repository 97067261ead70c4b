#include "preload/record/annotated.h"

void annotated_read(struct entry *entry, struct arg *args, const struct annotated *event,
		    annotation_reader read)
{
	size_t most = entry->arg_count + ANNOTATIONS_MAX;

	for (size_t i = 0; event->array && i < event->count; i++) {
		struct arg arg = {0};

		if (!read(event->array, i, &arg))
			continue;
		if (entry->arg_count == most) {
			entry->kind |= RECORD_TRUNCATED;
			break;
		}
		args[entry->arg_count++] = arg.type == ARG_STRING ? arg_string(arg.key, arg.text)
								  : arg_make(arg.key, arg.type, arg.bits);
	}
	entry->args = args;
}

void annotated_record_generally(const struct annotated *event, annotation_reader read, uint64_t id)
{
	struct entry entry = entry_named(event->kind, event->channel, event->site, event->name);
	struct arg args[ANNOTATIONS_MAX];

	annotated_read(&entry, args, event, read);
	entry.values[0] = id;
	event_record(&entry);
}

void annotated_pop_below(const struct annotated *pop, annotation_reader read, uint16_t above)
{
	struct entry entry = {
		.kind = RECORD_POP_ARGS, .channel = pop->channel, .site = pop->site, .above = above};
	struct arg args[ANNOTATIONS_MAX];

	annotated_read(&entry, args, pop, read);
	event_record_generally(&entry);
}
