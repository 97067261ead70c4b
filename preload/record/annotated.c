#include "preload/record/annotated.h"

void annotated_record_generally(const struct annotated *event, annotation_reader read, uint64_t id)
{
	struct entry entry = entry_named(event->kind, event->channel, event->site, event->name);
	struct arg args[ANNOTATIONS_MAX];

	for (size_t i = 0; i < event->count; i++) {
		struct arg arg = {0};

		if (!read(event->array, i, &arg))
			continue;
		if (entry.arg_count == ANNOTATIONS_MAX) {
			entry.kind |= RECORD_TRUNCATED;
			break;
		}
		args[entry.arg_count++] = arg.type == ARG_STRING ? arg_string(arg.key, arg.text)
								 : arg_make(arg.key, arg.type, arg.bits);
	}
	entry.args = args;
	entry.values[0] = id;
	event_record(&entry);
}
