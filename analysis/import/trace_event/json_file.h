/*
 * Feeds a file of JSON, plain or gzipped, to yajl in bounded memory.
 *
 * What real files hold and yajl refuses is mended on the way: NaN and the infinities become strings, half a
 * surrogate pair becomes U+FFFD, and a comma may follow an array's last object. A string is cut at 32 KiB.
 */
#pragma once

#include "analysis/reader/importer.h"

#include <yajl/yajl_parse.h>

struct json_file {
	const yajl_callbacks *callbacks;
	void *context;
	/* Why a callback gave 0, as a clause. If it is left NULL, the callback has set the reader's error. */
	const char *refusal;

	/* Once it has been read. */
	uint64_t size; /* unpacked */
	uint64_t hash;
	bool is_cut; /* gzip's stream has no end */
};

/* The file may end anywhere: the callbacks know what is still open. */
int json_file_read(struct json_file *file, const struct import *import);
/* Gives the start of the file, unpacked and without a byte order mark or white space. Returns its size. */
size_t json_file_peek(const char *path, char *text, size_t capacity);
