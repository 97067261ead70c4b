/* Damages a small trace of five chunks in every way, and reads it through the public API. */
#include "common/categories.h"
#include "format/encoder.h"
#include "libtrace/reader.h"

#include "suite.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	CHUNKS = 5,
	ALL_CHUNKS = (1 << CHUNKS) - 1
};

static const struct step {
	unsigned chunk;
	uint8_t kind;
	uint16_t depth;
	uint32_t ns;
	char name[8];
} steps[] = {
	{0, RECORD_PUSH, 0, 100, "outer"},  {0, RECORD_PUSH, 1, 110, "first"},  {0, RECORD_POP, 1, 130, ""},
	{1, RECORD_START, 0, 200, "async"}, {1, RECORD_PUSH, 1, 210, "second"}, {2, RECORD_POP, 1, 300, ""},
	{2, RECORD_PUSH, 1, 310, "third"},  {2, RECORD_MARK, 0, 320, "mark"},   {3, RECORD_POP, 1, 400, ""},
	{3, RECORD_STOP, 0, 410, ""},       {3, RECORD_MARK, 0, 420, "late"},   {4, RECORD_POP, 0, 500, ""},
};

/* Name, start, duration, self time, depth and flags; and the chunks that it cannot do without. */
static const struct {
	const char *line;
	unsigned needs;
} events[] = {
	{"first 110 20 20 1 0\n", 1 << 0},
	{"second 210 90 90 1 0\n", 1 << 2},
	{"mark 320 0 0 2 0\n", 1 << 2},
	{"third 310 90 90 1 0\n", 1 << 3},
	{"late 420 0 0 1 0\n", 1 << 3},
	{"outer 100 400 200 0 0\n", 1 << 4},
	{"async 200 210 210 0 1\n", 1 << 1 | 1 << 3},
};

static struct buffer file;
static size_t starts[CHUNKS + 1];

struct reading {
	int opened;
	char events[1024];
	char message[1024]; /* the error, or the last warning */
	uint64_t damaged;
};

static uint32_t write_records(uint64_t *block, unsigned chunk)
{
	uint8_t *at = (uint8_t *)block;

	for (const struct step *step = steps; step < steps + COUNT_OF(steps); step++) {
		size_t name_bytes = strlen(step->name);

		if (step->chunk != chunk)
			continue;
		memcpy(at, &(struct record_head){step->kind, 0, step->depth, step->ns}, 8);
		memcpy(at + 8, &(uint64_t){(uint64_t)name_bytes << SITE_BITS}, 8);
		memcpy(at + 16, step->name, name_bytes);
		at += record_size(step->kind, name_bytes, 0);
	}
	return (uint32_t)(at - (uint8_t *)block);
}

static void seal_file(void)
{
	struct file_head head = {.flags = FILE_CLEAN_EXIT, .capture_id = 7, .least_bytes = file.size};

	file_head_seal(&head);
	memcpy(file.bytes, &head, sizeof(head));
}

/* `extend`, if any, may add to each chunk and put others before it. */
static void make_file(void (*extend)(struct encoder *encoder))
{
	static const struct channel_info channels[CHANNEL_LIMIT] = {{CATEGORY_ROCTX, "library"}};
	struct thread_state thread = {.serial = 1, .tid = 1};
	struct encoder encoder;

	file.size = 0;
	ck_assert(!buffer_append(&file, &(struct file_head){0}, sizeof(struct file_head)));
	encoder_init(&encoder, channels);
	encoder_set_clock(&encoder, &(struct clock_line){0});
	encoder.head.capture_id = 7;
	for (unsigned chunk = 0; chunk < CHUNKS; chunk++) {
		uint64_t block[BLOCK_BYTES / 8] = {0};

		thread.position.offset = 0;
		encoder.head.sequence++;
		encoder_begin_section(&encoder, &thread);
		if (extend)
			extend(&encoder);
		ck_assert(!encoder_add_records(&encoder, &thread, block, write_records(block, chunk)));
		encoder_end_section(&encoder, &thread, false);
		starts[chunk] = file.size;
		ck_assert(!encoder_finish_chunk(&encoder, &file));
	}
	starts[CHUNKS] = file.size;
	seal_file();
	encoder_free(&encoder);
	buffer_free(&thread.open_ranges);
}

static int take_event(const struct libtrace_event *event, void *context)
{
	struct reading *reading = context;
	size_t used = strlen(reading->events);

	snprintf(reading->events + used, sizeof(reading->events) - used, "%s %ld %ld %ld %u %u\n",
		 event->label->name, event->ts_ns, event->dur_ns, event->self_ns, event->depth, event->flags);
	return 0;
}

static void take_message(const char *message, void *context)
{
	struct reading *reading = context;

	snprintf(reading->message, sizeof(reading->message), "%s", message);
}

static struct reading read_first(size_t size)
{
	struct libtrace_reader *reader = libtrace_reader_new();
	int fd = memfd_create("trace", 0);
	struct reading reading = {0};
	char path[64];

	ck_assert_int_eq(write(fd, file.bytes, size), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	libtrace_on_warning(reader, take_message, &reading);
	reading.opened = !libtrace_open(reader, (const char *[]){path}, 1);
	if (reading.opened)
		ck_assert(!libtrace_read(reader, LIBTRACE_RANGE | LIBTRACE_MARK, take_event, &reading));
	else
		take_message(libtrace_error(reader), &reading);
	reading.damaged = libtrace_losses(reader).damaged;
	libtrace_reader_free(reader);
	close(fd);
	return reading;
}

static void expect(struct reading reading, unsigned whole_chunks, bool warned, size_t offset)
{
	char expected[sizeof(reading.events)] = "";
	char *end = expected;

	for (size_t i = 0; i < COUNT_OF(events); i++)
		if (!(events[i].needs & ~whole_chunks))
			end = stpcpy(end, events[i].line);
	ck_assert_msg(!strcmp(reading.events, expected), "byte %zu:\n%sis not\n%s", offset, reading.events,
		      expected);
	ck_assert_msg(reading.opened == !!whole_chunks && !!reading.message[0] == warned &&
			      !!reading.damaged == warned,
		      "byte %zu: '%s'", offset, reading.message);
}

/* The chunks that end at or before `offset`. */
static unsigned chunks_before(size_t offset)
{
	unsigned chunks = 0;

	for (unsigned i = 0; i < CHUNKS; i++)
		chunks |= (unsigned)(starts[i + 1] <= offset) << i;
	return chunks;
}

START_TEST(cut_at_every_byte)
{
	make_file(NULL);
	for (size_t size = 0; size <= file.size; size++)
		expect(read_first(size), chunks_before(size), size < file.size, size);
}

/* LZ4 has several spellings of the same contents. */
static bool spells_the_same(size_t start)
{
	uint8_t raw[BLOCK_BYTES];
	struct chunk_head head;

	memcpy(&head, file.bytes + start, sizeof(head));
	return chunk_head_valid(&head) && !chunk_unpack(&head, file.bytes + start + sizeof(head), raw);
}

START_TEST(every_byte_flipped)
{
	static const uint8_t flips[] = {0x01, 0x80, 0xff};

	make_file(NULL);
	for (size_t at = 0; at < file.size; at++) {
		int chunk = __builtin_popcount(chunks_before(at));

		for (size_t i = 0; i < COUNT_OF(flips); i++) {
			file.bytes[at] ^= flips[i];
			if (at < starts[0] || spells_the_same(starts[chunk]))
				expect(read_first(file.size), ALL_CHUNKS, at < starts[0], at);
			else
				expect(read_first(file.size), ALL_CHUNKS & ~(1U << chunk), true, at);
			file.bytes[at] ^= flips[i];
		}
	}
}

/* Changes a field of the head at `start`, and gives it a good checksum. */
#define FORGE(type, start, field, value)                                   \
	do {                                                               \
		type head;                                                 \
		memcpy(&head, file.bytes + (start), sizeof(head));         \
		head.field = (value);                                      \
		head.checksum = XXH32(&head, offsetof(type, checksum), 0); \
		memcpy(file.bytes + (start), &head, sizeof(head));         \
	} while (0)

static void expect_refused_head(void)
{
	struct chunk_head head;

	memcpy(&head, file.bytes + starts[2], sizeof(head));
	ck_assert(!chunk_head_valid(&head));
	expect(read_first(file.size), ALL_CHUNKS & ~(1U << 2), true, starts[2]);
}

START_TEST(oversized_claims)
{
	make_file(NULL);
	FORGE(struct chunk_head, starts[2], raw_bytes, CHUNK_MAX_BYTES + 1);
	expect_refused_head();
	make_file(NULL);
	FORGE(struct chunk_head, starts[2], edited_bytes, CHUNK_MAX_BYTES + 1);
	expect_refused_head();
	make_file(NULL);
	FORGE(struct chunk_head, starts[2], stored_bytes, UINT32_MAX);
	expect_refused_head();
}

static void expect_newer_format(void)
{
	struct reading reading = read_first(file.size);

	ck_assert(!reading.opened);
	ck_assert_ptr_nonnull(strstr(reading.message, "format version 99"));
	ck_assert_ptr_nonnull(strstr(reading.message, "use a newer libtrace"));
}

START_TEST(newer_format)
{
	make_file(NULL);
	FORGE(struct file_head, 0, version, 99);
	expect_newer_format();
	make_file(NULL);
	FORGE(struct chunk_head, starts[1], version, 99);
	expect_newer_format();
}

static void add_unknown_chunk_and_op(struct encoder *encoder)
{
	struct chunk_head head = {.kind = 200, .capture_id = 7};

	ck_assert(!chunk_pack(&file, &head, &encoder->columns[COLUMN_VALUES], &encoder->lz4_state));
	ck_assert(!buffer_append(&encoder->columns[COLUMN_OPS], &(uint8_t){OP_FIRST_LABEL - 1}, 1));
	ck_assert(!buffer_append(&encoder->columns[COLUMN_VALUES], "\3new", 4));
}

START_TEST(unknown_chunks_and_ops_are_skipped)
{
	make_file(add_unknown_chunk_and_op);
	expect(read_first(file.size), ALL_CHUNKS, false, 0);
}

RUN_SUITE("damage", cut_at_every_byte, every_byte_flipped, oversized_claims, newer_format,
	  unknown_chunks_and_ops_are_skipped)
