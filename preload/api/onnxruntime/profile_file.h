/*
 * The file of a profile that we turned on. The runtime opens it as the session is made, under a name that
 * holds the time. We remove that name at once, so that nothing is left however the process ends.
 */
#pragma once

#include "runtime/system.h"

/* The runtime's descriptor. */
struct profile_file {
	int fd; /* or a negative errno */
	dev_t device;
	ino_t inode;
};

/* It lies beside the trace. If there can be none, that is said, and `prefix` is empty. */
void profile_file_choose_prefix(char prefix[PATH_BYTES], uint64_t session);
void profile_file_hide(struct profile_file *file, const char *prefix);
/*
 * Points the runtime's descriptor at a new file, since forked processes share the old one. Returns a
 * descriptor of our own for it, or a negative errno.
 */
int profile_file_renew(const struct profile_file *file, uint64_t session);
