/*
 * The input is a chunk's head and its contents, which are packed here so that LZ4 stops no mutation.
 * Seeds: chunks
 */
#include "support/capture.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct buffer scratch;
	struct file_head file_head = {.flags = FILE_CLEAN_EXIT};
	struct buffer file = {0};
	struct chunk_head head;

	if (size < sizeof(head))
		return -1;
	memcpy(&head, data, sizeof(head));
	file_head_seal(&file_head);
	assert(!buffer_append(&file, &file_head, sizeof(file_head)));
	assert(!chunk_pack(
		&file, &head,
		&(struct buffer){.bytes = (uint8_t *)data + sizeof(head), .size = size - sizeof(head)},
		&scratch));
	capture_write(CAPTURE_TRACE, file.bytes, file.size);
	buffer_free(&file);
	capture_read();
	return 0;
}
