#include "analysis/import/armnn_capture.h"

#include "analysis/util/array.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	LENGTH_MASK = 0xffffff,
	HAS_SEQUENCE = 1 << 24,
	STREAM_ID_MASK = 0xff,
	LABEL_TEXT_AT = 12,
	TYPES_STRING = 2,
	DECLARATION_STRINGS = 4,
};

struct opening {
	struct armnn_packet_head head;
	struct armnn_metadata metadata;
	char identity[sizeof(ARMNN_OUR_IDENTITY)];
};

struct cursor {
	uint8_t *at;
	uint8_t *end;
};

static enum import_claim claim_of(const struct opening *opening)
{
	uint32_t magic = opening->metadata.magic;

	if (opening->head.kind != ARMNN_METADATA ||
	    (magic != ARMNN_MAGIC && magic != __builtin_bswap32(ARMNN_MAGIC)))
		return CLAIM_NONE;
	return memcmp(opening->identity, ARMNN_OUR_IDENTITY, sizeof(opening->identity)) ? CLAIM_ALWAYS
											: CLAIM_IF_NAMED;
}

enum import_claim armnn_claim(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct opening opening;
	bool whole = fd >= 0 && !read_exactly(fd, &opening, sizeof(opening), 0);

	if (fd >= 0)
		close(fd);
	return whole ? claim_of(&opening) : CLAIM_NONE;
}

/* NULL if fewer bytes are left. */
static uint8_t *take(struct cursor *cursor, uint64_t size)
{
	if (size > (size_t)(cursor->end - cursor->at))
		return NULL;
	cursor->at += size;
	return cursor->at - size;
}

static bool take_32(struct cursor *cursor, uint32_t *value)
{
	const uint8_t *bytes = take(cursor, sizeof(*value));

	return bytes && memcpy(value, bytes, sizeof(*value));
}

static char *take_string(struct cursor *cursor)
{
	uint32_t size;
	char *text = take_32(cursor, &size) && size ? (char *)take(cursor, armnn_padded(size)) : NULL;

	return text && !text[size - 1] ? text : NULL;
}

/* Undoes the \xNN of our own exports. */
static void unescape(char *text)
{
	char *out = text;

	for (; *text; out++) {
		if (text[0] == '\\' && text[1] == 'x' && isxdigit((uint8_t)text[2]) &&
		    isxdigit((uint8_t)text[3])) {
			*out = (char)strtol((char[]){text[2], text[3], '\0'}, NULL, 16);
			text += 4;
		} else {
			*out = *text++;
		}
	}
	*out = '\0';
}

/* Only the types tell revisions apart. The last string is not looked at: Arm NN cuts it short. */
static bool take_directory(struct armnn_capture *capture, struct cursor body)
{
#define X(constant, name, shown, types, fields) types,
	static const char *const known_types[] = {ARMNN_MESSAGE_TABLE(X)};
#undef X
	const uint8_t *sizes = take(&body, 3);
	uint32_t count;
	uint32_t id;

	if (!sizes || (sizes[2] != 4 && sizes[2] != 8) || !take_32(&body, &count) ||
	    count < ARMNN_MESSAGE_COUNT)
		return false;
	for (uint32_t i = 0; i < ARMNN_MESSAGE_COUNT; i++) {
		const char *strings[DECLARATION_STRINGS];

		if (!take_32(&body, &id) || id != i)
			return false;
		for (size_t n = 0; n < DECLARATION_STRINGS; n++)
			strings[n] = take_string(&body);
		if (!strings[TYPES_STRING] || strcmp(strings[TYPES_STRING], known_types[i]) != 0)
			return false;
	}
	capture->tid_bytes = sizes[2];
	return true;
}

/* Where a message belongs, if anywhere. */
struct filing {
	struct armnn_index *index;
	uint64_t key;
};

static bool take_label(struct armnn_capture *capture, struct cursor *body, struct filing *filing)
{
	const uint8_t *guid = take(body, sizeof(uint64_t));
	char *text = guid ? take_string(body) : NULL;

	if (!text || strlen(text) > ARMNN_LABEL_MAX_BYTES)
		return false;
	if (capture->is_export)
		unescape(text);
	*filing = (struct filing){&capture->labels, load_word(guid)};
	return true;
}

static struct filing file_relationship(struct armnn_capture *capture, const uint8_t *fields)
{
	struct armnn_relationship link;

	memcpy(&link, fields, sizeof(link));
	if (link.kind == ARMNN_LINK_RETENTION)
		return (struct filing){&capture->owners, link.tail};
	if (link.kind == ARMNN_LINK_EXECUTION)
		return (struct filing){&capture->moments, link.head};
	return (struct filing){link.kind == ARMNN_LINK_LABEL ? &capture->attributes : NULL, link.head};
}

static bool take_message(struct armnn_capture *capture, struct cursor *body, struct filing *filing)
{
	const size_t sizes[ARMNN_MESSAGE_COUNT] = {[ARMNN_ENTITY] = 8,
						   [ARMNN_CLASS] = 16,
						   [ARMNN_RELATIONSHIP] = sizeof(struct armnn_relationship),
						   [ARMNN_EVENT] = 16 + capture->tid_bytes};
	const uint8_t *fields;
	uint32_t id;

	if (!take_32(body, &id) || id >= ARMNN_MESSAGE_COUNT)
		return false;
	if (id == ARMNN_LABEL)
		return take_label(capture, body, filing);
	fields = take(body, sizes[id]);
	if (!fields)
		return false;
	if (id == ARMNN_CLASS)
		*filing = (struct filing){&capture->classes, load_word(fields)};
	else if (id == ARMNN_EVENT)
		*filing = (struct filing){&capture->events, load_word(fields + 8 + capture->tid_bytes)};
	else if (id == ARMNN_RELATIONSHIP)
		*filing = file_relationship(capture, fields);
	return true;
}

/* Messages have no length of their own, so a bad one costs the rest of its packet. */
static int take_messages(struct armnn_capture *capture, struct cursor body)
{
	while (body.at < body.end) {
		uint64_t offset = (uint64_t)(body.at - capture->bytes);
		struct filing filing = {0};

		if (!capture->tid_bytes || !take_message(capture, &body, &filing)) {
			trace_damaged(capture->import->trace, "a packet is damaged", offset);
			break;
		}
		if (!filing.index)
			continue;
		if (!ARRAY_GROW(filing.index->entries, filing.index->count))
			return reader_fail(capture->import->reader, "out of memory");
		filing.index->entries[filing.index->count++] =
			(struct armnn_entry){filing.key, offset + sizeof(uint32_t)};
	}
	return 0;
}

static int take_metadata(const struct armnn_capture *capture, struct cursor body)
{
	size_t size = (size_t)(body.end - body.at);
	struct armnn_metadata metadata;
	char *name;

	if (size < sizeof(metadata))
		return 0;
	memcpy(&metadata, body.at, sizeof(metadata));
	capture->import->process->pid = metadata.pid;
	if (metadata.process_at >= size ||
	    !memchr(body.at + metadata.process_at, 0, size - metadata.process_at))
		return 0;
	name = (char *)body.at + metadata.process_at;
	if (capture->is_export)
		unescape(name);
	return trace_add_to_command(capture->import->trace, name);
}

static bool take_packet(struct cursor *file, uint32_t *kind, struct cursor *body)
{
	uint32_t length;

	if (!take_32(file, kind) || !take_32(file, &length) ||
	    (length & HAS_SEQUENCE && !take(file, sizeof(uint32_t))))
		return false;
	*kind &= ~(uint32_t)STREAM_ID_MASK;
	body->at = take(file, length & LENGTH_MASK);
	body->end = file->at;
	return body->at;
}

static int take_packets(struct armnn_capture *capture)
{
	const struct import *import = capture->import;
	struct cursor file = {capture->bytes, capture->bytes + capture->size};
	int result = 0;

	while (file.at < file.end && !result) {
		uint64_t offset = (uint64_t)(file.at - capture->bytes);
		struct cursor body;
		uint32_t kind;

		if (!take_packet(&file, &kind, &body)) {
			if (capture->tid_bytes)
				trace_damaged(import->trace, "it is cut short or damaged", offset);
			break;
		}
		if (!offset)
			result = take_metadata(capture, body);
		else if (kind == ARMNN_MESSAGES)
			result = take_messages(capture, body);
		else if (kind == ARMNN_DIRECTORY && !take_directory(capture, body))
			result = reader_fail(
				import->reader,
				"%s: its message directory is damaged, or not that of Arm NN 20.08",
				import->path);
	}
	if (!result && !capture->tid_bytes)
		return reader_fail(
			import->reader,
			"%s is an Arm NN capture with no timeline: it is cut short, or m_TimelineEnabled was off",
			import->path);
	return result;
}

static int read_whole(struct armnn_capture *capture, int fd)
{
	const struct import *import = capture->import;
	struct opening opening;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || read_exactly(fd, &opening, sizeof(opening), 0))
		return reader_fail(import->reader, "cannot read %s: %m", import->path);
	if (opening.metadata.magic != ARMNN_MAGIC)
		return reader_fail(import->reader, "%s is a big-endian Arm NN capture, which cannot be read",
				   import->path);
	if (status.st_size > ARMNN_READ_MAX_BYTES)
		return reader_fail(
			import->reader,
			"%s is over %d MiB, the limit for an Arm NN capture: `head -c %dM` gives a part that can be read",
			import->path, ARMNN_READ_MAX_BYTES >> 20, ARMNN_READ_MAX_BYTES >> 20);
	capture->is_export = claim_of(&opening) == CLAIM_IF_NAMED;
	capture->modified_ns =
		(uint32_t)status.st_mtim.tv_sec * (int64_t)NS_PER_SECOND + status.st_mtim.tv_nsec;
	capture->size = (size_t)status.st_size;
	capture->bytes = malloc(capture->size);
	if (!capture->bytes || read_exactly(fd, capture->bytes, capture->size, 0))
		return reader_fail(import->reader, "cannot read %s: %m", import->path);
	return 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct armnn_entry *a = left;
	const struct armnn_entry *b = right;

	return ORDER(a->key, b->key) ?: ORDER(a->offset, b->offset);
}

int armnn_capture_read(struct armnn_capture *capture, const struct import *import)
{
	struct armnn_index *indexes[] = {&capture->labels,     &capture->classes, &capture->events,
					 &capture->attributes, &capture->moments, &capture->owners};
	int fd = open(import->path, O_RDONLY | O_CLOEXEC);
	int result;

	capture->import = import;
	result = read_whole(capture, fd);
	if (fd >= 0)
		close(fd);
	if (result || take_packets(capture))
		return -1;
	for (size_t i = 0; i < COUNT_OF(indexes); i++)
		if (indexes[i]->count)
			qsort(indexes[i]->entries, indexes[i]->count, sizeof(struct armnn_entry),
			      compare_entries);
	return 0;
}

void armnn_capture_free(struct armnn_capture *capture)
{
	free(capture->bytes);
	free(capture->labels.entries);
	free(capture->classes.entries);
	free(capture->events.entries);
	free(capture->attributes.entries);
	free(capture->moments.entries);
	free(capture->owners.entries);
}

size_t armnn_find(const struct armnn_index *index, uint64_t key)
{
	size_t low = 0;

	for (size_t high = index->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (index->entries[middle].key < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const uint8_t *fields_at(const struct armnn_capture *capture, const struct armnn_index *index,
				uint64_t key, size_t place)
{
	return place < index->count && index->entries[place].key == key
		       ? capture->bytes + index->entries[place].offset
		       : NULL;
}

static const uint8_t *fields_of(const struct armnn_capture *capture, const struct armnn_index *index,
				uint64_t key)
{
	return fields_at(capture, index, key, armnn_find(index, key));
}

bool armnn_next_link(const struct armnn_capture *capture, const struct armnn_index *index, uint64_t key,
		     size_t *place, struct armnn_relationship *link)
{
	const uint8_t *fields = fields_at(capture, index, key, *place);

	if (fields) {
		memcpy(link, fields, sizeof(*link));
		++*place;
	}
	return fields;
}

const char *armnn_label_text(const struct armnn_capture *capture, uint64_t guid)
{
	const uint8_t *fields = fields_of(capture, &capture->labels, guid);

	return fields ? (const char *)fields + LABEL_TEXT_AT : "";
}

const char *armnn_class_name(const struct armnn_capture *capture, uint64_t guid)
{
	const uint8_t *fields = fields_of(capture, &capture->classes, guid);

	return fields ? armnn_label_text(capture, load_word(fields + 8)) : "";
}

struct armnn_instant armnn_event_instant(const struct armnn_capture *capture, uint64_t guid)
{
	const uint8_t *fields = fields_of(capture, &capture->events, guid);

	return fields ? (struct armnn_instant){load_word(fields), (uint32_t)load_word(fields + 8)}
		      : (struct armnn_instant){UINT64_MAX, 0};
}
