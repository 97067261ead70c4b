#include "analysis/util/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && directory[0] ? directory : "/tmp";
}

FILE *temporary_file(void)
{
	char path[PATH_MAX];
	FILE *file;
	int fd;

	snprintf(path, sizeof(path), "%s/libtrace-XXXXXX", temporary_directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return NULL;
	unlink(path);
	file = fdopen(fd, "w");
	if (!file)
		close(fd);
	return file;
}

static int spill(struct store *store)
{
	store->file = store->file ?: temporary_file();
	if (!store->file || !fwrite(store->latest.bytes, store->latest.size, 1, store->file) ||
	    fflush(store->file))
		return -(errno ?: EIO);
	store->latest.size = 0;
	return 0;
}

int store_append(struct store *store, const void *bytes, size_t size)
{
	int error = store->latest.size && store->latest.size + size > store->memory_bytes ? spill(store) : 0;

	error = error ?: buffer_append(&store->latest, bytes, size);
	store->size += error ? 0 : size;
	return error;
}

int store_read(const struct store *store, void *bytes, size_t size, uint64_t offset)
{
	uint64_t file_bytes = store->size - store->latest.size;
	size_t from_file = offset >= file_bytes ? 0 : file_bytes - offset < size ? file_bytes - offset : size;

	if (offset + size > store->size)
		return -EIO;
	if (from_file && pread(fileno(store->file), bytes, from_file, (off_t)offset) != (ssize_t)from_file)
		return -EIO;
	if (from_file < size)
		memcpy((uint8_t *)bytes + from_file, store->latest.bytes + (offset + from_file - file_bytes),
		       size - from_file);
	return 0;
}

void store_free(struct store *store)
{
	if (store->file)
		fclose(store->file);
	buffer_free(&store->latest);
	*store = (struct store){.memory_bytes = store->memory_bytes};
}
