/* Who this process and this thread are. Any thread. */
#pragma once

#include "common/basics.h"

#include <sys/types.h>

enum {
	IDENTITY_NAME_BYTES = 128
};

/* Zero where /proc does not say. */
struct birth {
	/* The start time and the pid as /proc sees it: kept by exec, but not shared by two containers' pid 1.
	 */
	uint64_t number;
	pid_t parent;
};

/* `pid` is 0 for this process. */
struct birth identity_birth(pid_t pid);
/* Equal for the processes of one running kernel and time namespace, which share a monotonic clock. */
uint64_t identity_clock(const char *boot_id);
/* The thread id as glibc knows it: no system call, and the parent's in a vfork child. */
pid_t identity_tid(void);
bool identity_is_vfork_child(void);
/* The name that the trace and its rings share, less their suffixes. */
void identity_file_name(char name[IDENTITY_NAME_BYTES]);
