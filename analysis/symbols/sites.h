/*
 * Names for the addresses that a process recorded.
 *
 * An address lies in one of the modules that its process had loaded, which turns it into an offset in a
 * binary. Names are kept by binary and offset, so processes that share a binary share its names and its open
 * files. Nothing here locks: the owner lets in one thread at a time.
 */
#pragma once

#include "common/basics.h"

/* Zeroed, it is ready. */
struct sites {
	void *binaries; /* trees of tsearch() */
	void *names;
	struct open_image *open; /* the binaries that were used last */
	uint64_t uses;
	char warning[1024]; /* what the user should hear of the latest sites_name(); mostly empty */
};

struct module {
	uint64_t start;
	uint64_t end;
	uint64_t bias;
	struct binary *binary;
};

/* One process's modules. Its owner adds them, and frees the array. */
struct address_space {
	struct module *modules;
	size_t count;
	bool warned;
};

/* The binary that a process had loaded by `wall_ns`. NULL if there is no memory. */
struct binary *sites_binary(struct sites *sites, const char *path, const char *build_id, double wall_ns);
/* `space` may be NULL. The text is UTF-8, and lives until sites_free(). */
const char *sites_name(struct sites *sites, struct address_space *space, uint64_t site);
/* A site that is no address, for code that comes with its name. Equal texts get the same. */
uint64_t sites_add_named(struct sites *sites, const char *text);
/* See image_follow_tail_call(). Call sites_name() first, which gives the warnings. */
uint64_t sites_follow_tail_call(struct sites *sites, const struct address_space *space, uint64_t site);
void sites_free(struct sites *sites);
