/* An Arm NN capture in memory, with its messages indexed by GUID. It trusts no byte of the file. */
#pragma once

#include "abi/armnn.h"
#include "analysis/reader/importer.h"

struct armnn_entry {
	uint64_t key;
	uint64_t offset; /* of the message's fields */
};

/* Sorted by key, then by place in the file. */
struct armnn_index {
	struct armnn_entry *entries;
	size_t count;
};

struct armnn_capture {
	const struct import *import;
	uint8_t *bytes;
	size_t size;
	int64_t modified_ns;
	bool is_export;
	size_t tid_bytes; /* 0 until the directory is seen */
	struct armnn_index labels;
	struct armnn_index classes;
	struct armnn_index events;
	struct armnn_index attributes; /* relationships to labels, by entity */
	struct armnn_index moments;    /* relationships to events, by entity */
	struct armnn_index owners;     /* retention relationships, by what is owned */
};

struct armnn_instant {
	uint64_t ns;
	uint32_t tid;
};

/* By the file's first bytes: captures have no suffix. */
enum import_claim armnn_claim(const char *path);
/* Describes the process, and turns the whole capture into chunks. */
int armnn_load(const struct import *import);

/* Also sets the process's pid and command. Free the capture whatever the result. */
int armnn_capture_read(struct armnn_capture *capture, const struct import *import);
void armnn_capture_free(struct armnn_capture *capture);

/* Takes the next relationship with this key. Start with *place = armnn_find(index, key). */
size_t armnn_find(const struct armnn_index *index, uint64_t key);
bool armnn_next_link(const struct armnn_capture *capture, const struct armnn_index *index, uint64_t key,
		     size_t *place, struct armnn_relationship *link);

/* Each text is empty, and the time is UINT64_MAX, for a GUID that was never declared. */
const char *armnn_label_text(const struct armnn_capture *capture, uint64_t guid);
const char *armnn_class_name(const struct armnn_capture *capture, uint64_t guid);
struct armnn_instant armnn_event_instant(const struct armnn_capture *capture, uint64_t guid);
