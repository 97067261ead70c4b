/* Frames are laid out here, around LZ4's block codec, because its frame API allocates with `malloc`. */
#include "format/frame.h"

#include <lz4.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define LZ4_FRAME_MAGIC 0x184d2204U
#define BLOCK_UNCOMPRESSED 0x80000000U

enum {
	FRAME_FLAGS = 0x64, /* version 1, independent blocks, content checksum */
	FRAME_BLOCK_CODE = 0x70,
	FRAME_BLOCK_BYTES = 4 << 20,
	FRAME_OPENING_BYTES = 7,
	FRAME_CLOSING_BYTES = 8,
};

/* Fuzzers cannot forge checksums, and must reach the code behind them. */
static bool checksum_matches(const void *bytes, size_t size, uint32_t checksum)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	return bytes || size || checksum;
#else
	return XXH32(bytes, size, 0) == checksum;
#endif
}

static size_t frame_bound(size_t raw_bytes)
{
	return FRAME_OPENING_BYTES + raw_bytes + 4 * (raw_bytes / FRAME_BLOCK_BYTES + 1) +
	       FRAME_CLOSING_BYTES;
}

static uint8_t *put_u32(uint8_t *out, uint32_t value)
{
	return mempcpy(out, &value, 4);
}

static uint32_t get_u32(const uint8_t *in)
{
	uint32_t value;

	memcpy(&value, in, 4);
	return value;
}

static uint8_t *put_frame_opening(uint8_t *out)
{
	out = put_u32(out, LZ4_FRAME_MAGIC);
	out[0] = FRAME_FLAGS;
	out[1] = FRAME_BLOCK_CODE;
	out[2] = (uint8_t)(XXH32(out, 2, 0) >> 8);
	return out + 3;
}

void file_head_seal(struct file_head *head)
{
	head->frame = FILE_HEAD_FRAME;
	head->frame_bytes = sizeof(*head) - 8;
	head->magic = FILE_MAGIC;
	head->version = FORMAT_VERSION;
	head->checksum = XXH32(head, offsetof(struct file_head, checksum), 0);
}

bool file_head_valid(const struct file_head *head)
{
	return head->frame == FILE_HEAD_FRAME && head->magic == FILE_MAGIC &&
	       checksum_matches(head, offsetof(struct file_head, checksum), head->checksum);
}

bool chunk_head_valid(const struct chunk_head *head)
{
	return head->frame == CHUNK_HEAD_FRAME && head->magic == CHUNK_MAGIC &&
	       checksum_matches(head, offsetof(struct chunk_head, checksum), head->checksum) &&
	       head->raw_bytes <= CHUNK_MAX_BYTES && head->edited_bytes <= CHUNK_MAX_BYTES &&
	       head->stored_bytes <= frame_bound(head->raw_bytes) &&
	       head->stored_bytes >= FRAME_OPENING_BYTES + FRAME_CLOSING_BYTES;
}

static uint8_t *put_block(uint8_t *out, const uint8_t *raw, int size, void *state)
{
	int packed = LZ4_compress_fast_extState(state, (const char *)raw, (char *)out + 4, size, size - 1, 1);

	if (packed > 0)
		return put_u32(out, (uint32_t)packed) + packed;
	memcpy(out + 4, raw, (size_t)size);
	return put_u32(out, (uint32_t)size | BLOCK_UNCOMPRESSED) + size;
}

int chunk_pack(struct buffer *out, struct chunk_head *head, const struct buffer *raw, struct buffer *scratch)
{
	uint8_t *frame;
	uint8_t *at;

	if (raw->size > CHUNK_MAX_BYTES)
		return -EFBIG;
	if (buffer_reserve(scratch, (size_t)LZ4_sizeofState()) ||
	    buffer_reserve(out, sizeof(*head) + frame_bound(raw->size)))
		return -ENOMEM;
	frame = out->bytes + out->size + sizeof(*head);
	at = put_frame_opening(frame);
	for (size_t done = 0; done < raw->size; done += FRAME_BLOCK_BYTES) {
		size_t left = raw->size - done;

		at = put_block(at, raw->bytes + done,
			       left < FRAME_BLOCK_BYTES ? (int)left : FRAME_BLOCK_BYTES, scratch->bytes);
	}
	at = put_u32(put_u32(at, 0), XXH32(raw->bytes, raw->size, 0));

	head->frame = CHUNK_HEAD_FRAME;
	head->frame_bytes = sizeof(*head) - 8;
	head->magic = CHUNK_MAGIC;
	head->version = FORMAT_VERSION;
	head->raw_bytes = (uint32_t)raw->size;
	head->stored_bytes = (uint32_t)(at - frame);
	head->checksum = XXH32(head, offsetof(struct chunk_head, checksum), 0);
	memcpy(out->bytes + out->size, head, sizeof(*head));
	out->size = (size_t)(at - out->bytes);
	return 0;
}

int chunk_unpack(const struct chunk_head *head, const uint8_t *frame, uint8_t *raw)
{
	const uint8_t *end = frame + head->stored_bytes - FRAME_CLOSING_BYTES;
	const uint8_t *at = frame + FRAME_OPENING_BYTES;
	uint8_t opening[FRAME_OPENING_BYTES];
	uint32_t done = 0;

	put_frame_opening(opening);
	if (memcmp(frame, opening, sizeof(opening)) != 0)
		return -EBADMSG;
	while (end - at >= 4) {
		uint32_t word = get_u32(at);
		uint32_t size = word & ~BLOCK_UNCOMPRESSED;
		uint32_t room = head->raw_bytes - done;
		int unpacked = -1;

		at += 4;
		if (size > end - at)
			return -EBADMSG;
		if (!(word & BLOCK_UNCOMPRESSED)) {
			unpacked = LZ4_decompress_safe((const char *)at, (char *)raw + done, (int)size,
						       (int)room);
		} else if (size <= room) {
			memcpy(raw + done, at, size);
			unpacked = (int)size;
		}
		if (unpacked < 0)
			return -EBADMSG;
		done += (uint32_t)unpacked;
		at += size;
	}
	if (at != end || done != head->raw_bytes || get_u32(end))
		return -EBADMSG;
	return checksum_matches(raw, done, get_u32(end + 4)) ? 0 : -EBADMSG;
}

int note_add(struct buffer *notes, struct arg arg)
{
	if (buffer_reserve(notes, arg_size(&arg)))
		return -ENOMEM;
	notes->size = (size_t)(arg_write(notes->bytes + notes->size, &arg) - notes->bytes);
	return 0;
}

int note_begin(struct buffer *notes, const char *name)
{
	return note_add(notes, arg_string("note", name));
}
