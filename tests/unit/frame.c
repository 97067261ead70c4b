#include "format/frame.h"

#include "suite.h"

static struct buffer raw;
static struct buffer packed;
static struct buffer scratch;
static struct buffer unpacked;

static void pack(size_t size, unsigned alphabet)
{
	ck_assert(!buffer_reserve(&raw, size + 1) && !buffer_reserve(&unpacked, size + 1));
	for (raw.size = 0; raw.size < size; raw.size++)
		raw.bytes[raw.size] = (uint8_t)(seeded_random() % alphabet);
	packed.size = 0;
	ck_assert(!chunk_pack(&packed, &(struct chunk_head){.kind = CHUNK_EVENTS}, &raw, &scratch));
}

static bool unpacks(void)
{
	const struct chunk_head *head = (const void *)packed.bytes;

	return chunk_head_valid(head) && !chunk_unpack(head, packed.bytes + sizeof(*head), unpacked.bytes);
}

START_TEST(chunks_round_trip)
{
	static const size_t sizes[] = {0, 1, 13, 70000, 4 << 20, (4 << 20) + 1};

	for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
		pack(sizes[i / 2], i % 2 ? 256 : 2);
		ck_assert(unpacks() && !memcmp(unpacked.bytes, raw.bytes, raw.size));
	}
}

START_TEST(no_flipped_bit_gives_wrong_bytes)
{
	pack(500, 2);
	for (size_t bit = 0; bit < 8 * packed.size; bit++) {
		packed.bytes[bit / 8] ^= 1 << bit % 8;
		ck_assert(!unpacks() || (bit / 8 >= sizeof(struct chunk_head) &&
					 !memcmp(unpacked.bytes, raw.bytes, raw.size)));
		packed.bytes[bit / 8] ^= 1 << bit % 8;
	}
}

START_TEST(a_changed_file_head_is_invalid)
{
	struct file_head head = {.capture_id = 7};

	file_head_seal(&head);
	ck_assert(file_head_valid(&head));
	head.dropped++;
	ck_assert(!file_head_valid(&head));
}

RUN_SUITE("frame", chunks_round_trip, no_flipped_bit_gives_wrong_bytes, a_changed_file_head_is_invalid)
