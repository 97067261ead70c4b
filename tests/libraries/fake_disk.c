/* A preload under which every directory outside /dev/shm is on a file system with the magic number
 * $FAKE_DISK. */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int statfs(const char *path, struct statfs *status)
{
	const char *magic = getenv("FAKE_DISK");
	int result = (int)syscall(SYS_statfs, path, status);

	if (!result && magic && strncmp(path, "/dev/shm", strlen("/dev/shm")) != 0)
		status->f_type = strtol(magic, NULL, 0);
	return result;
}
