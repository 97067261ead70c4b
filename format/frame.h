/* The heads and LZ4 frames of a trace file, written and checked. */
#pragma once

#include "common/buffer.h"
#include "format/args.h"
#include "format/file.h"

/* Fills in the constants and the checksum. */
void file_head_seal(struct file_head *head);
bool file_head_valid(const struct file_head *head);
bool chunk_head_valid(const struct chunk_head *head);

/* Appends `head`, completed, and `raw` as an LZ4 frame. `scratch` keeps LZ4's state off the stack. */
int chunk_pack(struct buffer *out, struct chunk_head *head, const struct buffer *raw, struct buffer *scratch);
/* `frame` holds head->stored_bytes and `raw` takes head->raw_bytes. -EBADMSG if the frame is damaged. */
int chunk_unpack(const struct chunk_head *head, const uint8_t *frame, uint8_t *raw);

/* A note is a string argument "note" that names it, followed by the arguments that it carries. */
int note_begin(struct buffer *notes, const char *name);
int note_add(struct buffer *notes, struct arg arg);
