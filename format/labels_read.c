/* Reads the channels, labels and edits that labels_write.c writes. */
#include "common/utf8.h"
#include "format/decoding.h"

void channel_read(struct decoder *decoder)
{
	size_t channel = get_below(decoder, CHANNEL_LIMIT);
	struct channel_info info = {.category = (uint8_t)get(decoder, COLUMN_VALUES)};
	uint32_t size;
	const uint8_t *name = get_sized(decoder, COLUMN_TEXT, sizeof(info.name), &size);

	memcpy(info.name, name, size);
	decoder->channels[channel] = info;
	utf8_repair(decoder->sources[channel], name, size);
}

static void get_whole_label(struct decoder *decoder, struct label *label)
{
	label->kind = (uint8_t)get(decoder, COLUMN_VALUES);
	label->channel = (uint8_t)get_below(decoder, CHANNEL_LIMIT);
	label->shown.site = get(decoder, COLUMN_VALUES);
	label->raw = get_sized(decoder, COLUMN_TEXT, NAME_MAX_BYTES, &label->raw_bytes);
}

/* What lies before the name counts as zeros. */
static void apply_edit(uint8_t *name, size_t end, const uint8_t *edit)
{
	size_t size = end < EDIT_BYTES ? end : EDIT_BYTES;
	uint8_t window[EDIT_BYTES] = {0};
	uint32_t difference;
	uint32_t value;

	memcpy(window + EDIT_BYTES - size, name + end - size, size);
	memcpy(&value, window, EDIT_BYTES);
	memcpy(&difference, edit, EDIT_BYTES);
	value += difference;
	memcpy(name + end - size, (uint8_t *)&value + EDIT_BYTES - size, size);
}

static void get_edited_label(struct decoder *decoder, struct label *label)
{
	struct column_reader *text = &decoder->columns[COLUMN_TEXT];
	struct buffer *edited = &decoder->edited;
	size_t distance = get_below(decoder, decoder->label_count + 1);
	uint8_t *name = edited->bytes + edited->size;
	size_t step;

	if (!distance || (label - distance)->raw_bytes > decoder->head->edited_bytes - edited->size) {
		decoder->malformed = true;
		return;
	}
	*label = *(label - distance);
	label->raw = memcpy(name, label->raw, label->raw_bytes);
	edited->size += label->raw_bytes;
	for (size_t end = label->raw_bytes + 1; (step = get_below(decoder, end)); text->at += EDIT_BYTES) {
		if (text->end - text->at < EDIT_BYTES) {
			decoder->malformed = true;
			return;
		}
		end -= step;
		apply_edit(name, end, text->at);
	}
}

struct label *label_read(struct decoder *decoder, uint64_t op)
{
	struct label *label = (struct label *)decoder->labels.bytes + decoder->label_count;
	char *name = (char *)decoder->names.bytes + decoder->names.size;
	bool has_room = (decoder->label_count + 1) * sizeof(*label) <= decoder->labels.capacity &&
			decoder->label_count < LABELS_MAX;

	if (has_room && op == OP_NEW_LABEL)
		get_whole_label(decoder, label);
	else if (has_room && op == OP_EDITED_LABEL)
		get_edited_label(decoder, label);
	else
		decoder->malformed = true;
	if (decoder->malformed)
		return NULL;
	decoder->label_count++;
	decoder->names.size += 3 * (size_t)label->raw_bytes + 1;
	utf8_repair(name, label->raw, label->raw_bytes);
	label->shown.source = decoder->sources[label->channel];
	label->flags = event_flags_of(label->kind);
	decoder->on_label(label, name, decoder->channels[label->channel].category, decoder->owner);
	return label;
}
