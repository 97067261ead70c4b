/* Where rings live when they cannot live beside the trace. It runs at start-up. */
#include "runtime/pool.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum {
	KEEP_SECONDS = 7 * 24 * 3600
};

bool ring_directory_is_remote(const char *directory)
{
	static const uint32_t remote[] = {
		0x6969,     /* NFS */
		0x0bd00bd0, /* Lustre */
		0x47504653, /* GPFS */
		0xff534d42, /* CIFS */
		0xfe534d42, /* SMB2 */
		0x517b,     /* SMB */
		0x00c36400, /* Ceph */
		0x65735546, /* FUSE */
		0x19830326, /* BeeGFS */
		0x01021997, /* 9P */
		0x5346414f, /* OpenAFS */
		0x6b414653, /* the kernel's AFS */
		0xaad7aaea, /* PanFS */
		0x20030528, /* OrangeFS */
		0x18031977, /* WekaFS */
		0x01161970, /* GFS2 */
		0x7461636f, /* OCFS2 */
		0xbeefdead, /* StorNext */
	};
	struct statfs status;

	if (statfs(directory, &status))
		return false;
	for (size_t i = 0; i < COUNT_OF(remote); i++)
		if ((uint32_t)status.f_type == remote[i])
			return true;
	return false;
}

/* Its process is dead, and its trace is gone or has had a week to be read. */
static bool is_abandoned(int ring)
{
	static char trace[sizeof(((struct process_page *)0)->trace_path) + 1];
	struct stat status;

	if (fstat(ring, &status))
		return false;
	if (time(NULL) - status.st_mtime > KEEP_SECONDS)
		return !flock(ring, LOCK_SH | LOCK_NB);
	return pread(ring, trace, sizeof(trace) - 1, offsetof(struct process_page, trace_path)) ==
		       sizeof(trace) - 1 &&
	       trace[0] && !flock(ring, LOCK_SH | LOCK_NB) && access(trace, F_OK) && errno == ENOENT;
}

static void sweep(int folder)
{
	static _Alignas(struct dirent64) char entries[4096];
	ssize_t size;

	while ((size = syscall(SYS_getdents64, folder, entries, sizeof(entries))) > 0) {
		for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
			const char *name = ((struct dirent64 *)at)->d_name;
			const char *suffix = strrchr(name, '.');
			int ring;

			if (!suffix || strcmp(suffix, RING_SUFFIX) != 0)
				continue;
			ring = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
			if (ring < 0)
				continue;
			if (is_abandoned(ring))
				unlinkat(folder, name, 0);
			close(ring);
		}
	}
}

int ring_directory_prepare(char directory[PATH_BYTES])
{
	size_t size = strlen(directory);
	int error = make_directories(directory);
	struct stat status;
	int folder;

	if (error)
		return error;
	if (snprintf(directory + size, PATH_BYTES - size, "/libtrace-%u", geteuid()) >=
	    (int)(PATH_BYTES - size))
		return -ENAMETOOLONG;
	if (mkdir(directory, 0700) && errno != EEXIST)
		return -errno;
	folder = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0)
		return -errno;
	if (fstat(folder, &status) || status.st_uid != geteuid() || status.st_mode & 077)
		error = -EACCES;
	/* On a shared disk, the lock and the trace of another host's process may be out of our sight. */
	else if (!ring_directory_is_remote(directory))
		sweep(folder);
	close(folder);
	return error;
}
