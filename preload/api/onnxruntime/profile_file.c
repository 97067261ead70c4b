#include "preload/api/onnxruntime/profile_file.h"

#include "runtime/capture.h"
#include "runtime/configure.h"
#include "runtime/say.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int make_prefix(char prefix[PATH_BYTES], uint64_t session)
{
	char directory[PATH_BYTES];
	struct rlimit limit;

	/* The runtime would be sent SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY)
		return -EFBIG;
	return configure_path(directory, capture_settings()->out)
		       ?: make_directories(directory)
		       ?: path_format(prefix, "%s/.onnxruntime-%" PRIx64 "-%" PRIu64 "-", directory, capture_id(),
				      session);
}

void profile_file_choose_prefix(char prefix[PATH_BYTES], uint64_t session)
{
	int error = make_prefix(prefix, session);

	if (error) {
		say_once("no place for ONNX Runtime's profile: %s; nodes are not recorded",
			 error == -EFBIG ? "the size of files is limited" : fault_text(error));
		prefix[0] = '\0';
	}
}

struct search {
	struct profile_file *file;
	const char *start; /* of the file's name */
};

/* Whether `fits` took one of the directory's names. opendir() would allocate. */
static bool search_directory(const char *path, bool (*fits)(int, const char *, const struct search *),
			     const struct search *search)
{
	int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent64 entries[4];
	bool found = false;
	long size;

	if (directory < 0)
		return false;
	while (!found && (size = syscall(SYS_getdents64, directory, entries, sizeof(entries))) > 0)
		for (const struct dirent64 *entry = entries; !found && (char *)entry < (char *)entries + size;
		     entry = (const void *)((const char *)entry + entry->d_reclen))
			found = fits(directory, entry->d_name, search);
	close(directory);
	return found;
}

static bool try_remove(int directory, const char *name, const struct search *search)
{
	struct stat status;
	int fd;

	if (strncmp(name, search->start, strlen(search->start)) != 0)
		return false;
	fd = openat(directory, name, O_PATH | O_CLOEXEC);
	if (fd >= 0 && !fstat(fd, &status)) {
		search->file->device = status.st_dev;
		search->file->inode = status.st_ino;
	}
	if (fd >= 0)
		close(fd);
	unlinkat(directory, name, 0);
	return true;
}

static bool is_open_as(const struct profile_file *file, int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_dev == file->device && status.st_ino == file->inode;
}

static bool try_take_descriptor(int directory, const char *name, const struct search *search)
{
	int fd = (int)strtoull(name, NULL, 10);

	(void)directory;
	if (!is_open_as(search->file, fd))
		return false;
	search->file->fd = fd;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return true;
}

void profile_file_hide(struct profile_file *file, const char *prefix)
{
	const struct search search = {file, strrchr(prefix, '/') + 1};
	char directory[PATH_BYTES];

	*file = (struct profile_file){.fd = -ENOENT};
	if (!path_format(directory, "%.*s", (int)(search.start - prefix), prefix) &&
	    search_directory(directory, try_remove, &search))
		search_directory("/proc/thread-self/fd", try_take_descriptor, &search);
}

int profile_file_renew(const struct profile_file *file, uint64_t session)
{
	char path[PATH_BYTES];
	int error = file->fd < 0                 ? file->fd
		    : is_open_as(file, file->fd) ? make_prefix(path, session)
						 : -EBADF;
	int fd = error ? -1 : open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error ?: -errno;
	unlink(path);
	if (syscall(SYS_dup3, fd, file->fd, O_CLOEXEC) >= 0)
		return fd;
	error = -errno;
	close(fd);
	return error;
}
