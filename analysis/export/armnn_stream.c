#include "analysis/export/armnn_stream.h"

#include "format/args.h"

enum {
	VERSION_1_0_0 = 1 << 22,
	PROCESS_NAME_MAX_BYTES = 60,
	ESCAPE_BYTES = 4,
};

static void put(struct armnn_stream *stream, const void *bytes, size_t size)
{
	memcpy(stream->body + stream->size, bytes, size);
	stream->size += size;
}

static void put_32(struct armnn_stream *stream, uint32_t value)
{
	put(stream, &value, sizeof(value));
}

static void put_64(struct armnn_stream *stream, uint64_t value)
{
	put(stream, &value, sizeof(value));
}

static void put_string(struct armnn_stream *stream, const char *text)
{
	size_t size = strlen(text) + 1;

	put_32(stream, (uint32_t)size);
	put(stream, text, size);
	put(stream, "\0\0\0", armnn_padded(size) - size);
}

static void send_packet(struct armnn_stream *stream, enum armnn_packet_kind kind)
{
	struct armnn_packet_head head = {kind, (uint32_t)stream->size};

	fwrite(&head, sizeof(head), 1, stream->out);
	fwrite(stream->body, 1, stream->size, stream->out);
	stream->written_bytes += sizeof(head) + stream->size;
	stream->size = 0;
}

static void begin_message(struct armnn_stream *stream, enum armnn_message id, size_t field_bytes)
{
	if (stream->size + sizeof(uint32_t) + field_bytes > sizeof(stream->body))
		send_packet(stream, ARMNN_MESSAGES);
	put_32(stream, id);
}

/* Other bytes than ASCII become \xNN, as does a backslash that could be taken for that. Cuts between
 * characters. */
static void escape(char *out, size_t limit, const char *text)
{
	size_t size = 0;
	size_t whole = 0;

	for (const uint8_t *at = (const uint8_t *)text;; at++) {
		bool plain = *at < 0x80 && !(at[0] == '\\' && at[1] == 'x');

		if ((*at & 0xc0) != 0x80)
			whole = size;
		if (!*at || size + (plain ? 1 : ESCAPE_BYTES) > limit)
			break;
		if (plain)
			out[size++] = (char)*at;
		else
			size += (size_t)snprintf(out + size, ESCAPE_BYTES + 1, "\\x%02x", *at);
	}
	out[whole] = '\0';
}

static uint64_t mix(uint64_t value)
{
	return value ^ value >> 47;
}

/* Arm NN takes std::hash, which in 64-bit libstdc++ is MurmurHash64A. */
static uint64_t static_guid(const char *text)
{
	const uint64_t multiplier = 0xc6a4a7935bd1e995;
	size_t left = strlen(text);
	uint64_t hash = 0xc70f6907 ^ left * multiplier;
	uint64_t word;

	for (; left >= sizeof(word); text += sizeof(word), left -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = (hash ^ mix(word * multiplier) * multiplier) * multiplier;
	}
	if (left) {
		word = 0;
		memcpy(&word, text, left);
		hash = (hash ^ word) * multiplier;
	}
	return mix(mix(hash) * multiplier) | 1ULL << 63;
}

uint64_t armnn_label(struct armnn_stream *stream, const char *text)
{
	char ascii[ARMNN_LABEL_MAX_BYTES + 1];
	uint64_t *recent;
	uint64_t guid;

	escape(ascii, ARMNN_LABEL_MAX_BYTES, text);
	guid = static_guid(ascii);
	recent = &stream->recent_labels[guid % COUNT_OF(stream->recent_labels)];
	if (*recent != guid) {
		*recent = guid;
		begin_message(stream, ARMNN_LABEL,
			      sizeof(guid) + sizeof(uint32_t) + armnn_padded(strlen(ascii) + 1));
		put_64(stream, guid);
		put_string(stream, ascii);
	}
	return guid;
}

uint64_t armnn_entity(struct armnn_stream *stream)
{
	begin_message(stream, ARMNN_ENTITY, sizeof(uint64_t));
	put_64(stream, stream->next_guid);
	return stream->next_guid++;
}

uint64_t armnn_event(struct armnn_stream *stream, uint64_t ns, uint32_t tid)
{
	begin_message(stream, ARMNN_EVENT, sizeof(ns) + sizeof(tid) + sizeof(uint64_t));
	put_64(stream, ns);
	put_32(stream, tid);
	put_64(stream, stream->next_guid);
	return stream->next_guid++;
}

void armnn_relate(struct armnn_stream *stream, enum armnn_link kind, uint64_t head, uint64_t tail,
		  uint64_t attribute)
{
	struct armnn_relationship link = {kind, stream->next_guid++, head, tail, attribute};

	begin_message(stream, ARMNN_RELATIONSHIP, sizeof(link));
	put(stream, &link, sizeof(link));
}

static uint64_t declare_class(struct armnn_stream *stream, const char *identity, const char *name)
{
	uint64_t label = armnn_label(stream, name);
	uint64_t guid = static_guid(identity);

	begin_message(stream, ARMNN_CLASS, sizeof(guid) + sizeof(label));
	put_64(stream, guid);
	put_64(stream, label);
	return guid;
}

static void send_metadata(struct armnn_stream *stream, uint32_t pid, const char *process_name)
{
	static const uint32_t known_packets[] = {
		0x00000, 0x10000,    0x20000,    0x30000,    0x40000,         0x50000,       0x60000,
		0x70000, 0x0c000000, 0x0c080000, 0x0c090000, ARMNN_DIRECTORY, ARMNN_MESSAGES};
	struct armnn_metadata metadata = {.magic = ARMNN_MAGIC,
					  .version = VERSION_1_0_0,
					  .packet_max_bytes = ARMNN_PACKET_MAX_BYTES,
					  .pid = pid,
					  .info_at = sizeof(metadata)};
	char name[PROCESS_NAME_MAX_BYTES + 1];

	escape(name, PROCESS_NAME_MAX_BYTES, process_name);
	metadata.hardware_at = metadata.info_at + (uint32_t)strlen(ARMNN_OUR_IDENTITY) + 1;
	metadata.software_at = metadata.hardware_at + 1;
	metadata.process_at = metadata.info_at + sizeof(ARMNN_OUR_IDENTITY);
	metadata.versions_at = metadata.process_at + (uint32_t)strlen(name) + 1;
	put(stream, &metadata, sizeof(metadata));
	put(stream, ARMNN_OUR_IDENTITY, sizeof(ARMNN_OUR_IDENTITY));
	put(stream, name, strlen(name) + 1);
	put_32(stream, COUNT_OF(known_packets) << 16);
	for (size_t i = 0; i < COUNT_OF(known_packets); i++) {
		put_32(stream, known_packets[i]);
		put_32(stream, VERSION_1_0_0);
	}
	send_packet(stream, ARMNN_METADATA);
}

static void send_directory(struct armnn_stream *stream)
{
#define X(constant, ...) {__VA_ARGS__},
	static const char *const declarations[][4] = {ARMNN_MESSAGE_TABLE(X)};
#undef X

	put(stream, (uint8_t[]){ARMNN_STREAM_VERSION, sizeof(uint64_t), sizeof(uint32_t)}, 3);
	put_32(stream, ARMNN_MESSAGE_COUNT);
	for (uint32_t id = 0; id < ARMNN_MESSAGE_COUNT; id++) {
		put_32(stream, id);
		for (size_t i = 0; i < COUNT_OF(declarations[id]); i++)
			put_string(stream, declarations[id][i]);
	}
	/* Arm NN leaves the count out of the length, and so cuts its directory short. */
	stream->size -= sizeof(uint32_t);
	send_packet(stream, ARMNN_DIRECTORY);
}

void armnn_begin(struct armnn_stream *stream, FILE *out, uint32_t pid, const char *process_name)
{
	static const char *const well_known[] = {
		"name",  "type",     "index",   "backendId",  "child",     "execution_of",      "processId",
		"layer", "workload", "network", "connection", "inference", "workload_execution"};

	/* GUID 0 also means "no attribute". */
	*stream = (struct armnn_stream){.out = out, .next_guid = 1};
	send_metadata(stream, pid, process_name);
	send_directory(stream);
	for (size_t i = 0; i < COUNT_OF(well_known); i++)
		armnn_label(stream, well_known[i]);
	stream->start_class = declare_class(stream, "ARMNN_PROFILING_SOL", "start_of_life");
	stream->end_class = declare_class(stream, "ARMNN_PROFILING_EOL", "end_of_life");
	send_packet(stream, ARMNN_MESSAGES);
}

void armnn_finish(struct armnn_stream *stream)
{
	if (stream->size)
		send_packet(stream, ARMNN_MESSAGES);
}
