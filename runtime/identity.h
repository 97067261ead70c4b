/* Who this process and this thread are. Any thread. */
#pragma once

#include "common/basics.h"

#include <sys/types.h>

enum {
	IDENTITY_NAME_BYTES = 128
};

struct rank {
	bool known;
	uint64_t number;
	uint64_t world_size; /* 0 if the launcher does not say */
};

struct rank identity_rank(void);
/* The thread id as glibc knows it: no system call, and the parent's in a vfork child. */
pid_t identity_tid(void);
bool identity_is_vfork_child(void);
/* The name that the trace and its rings share, less their suffixes. */
void identity_file_name(char name[IDENTITY_NAME_BYTES]);
