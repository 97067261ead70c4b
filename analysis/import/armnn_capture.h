/* An Arm NN capture in memory, with its messages indexed by GUID. It trusts no byte of the file. */
#pragma once

#include "abi/armnn.h"
#include "analysis/import/armnn.h"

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

/* Also sets the process's pid and command. Free the capture whatever the result. */
int armnn_capture_read(struct armnn_capture *capture, struct libtrace_reader *reader, struct trace *trace);
void armnn_capture_free(struct armnn_capture *capture);

/* Takes the next relationship with this key. Start with *place = armnn_find(index, key). */
size_t armnn_find(const struct armnn_index *index, uint64_t key);
bool armnn_next_link(const struct armnn_capture *capture, const struct armnn_index *index, uint64_t key,
		     size_t *place, struct armnn_relationship *link);

/* Each is empty, or false, for a GUID that was never declared. */
const char *armnn_label_text(const struct armnn_capture *capture, uint64_t guid);
const char *armnn_class_name(const struct armnn_capture *capture, uint64_t guid);
bool armnn_event_instant(const struct armnn_capture *capture, uint64_t guid, struct armnn_instant *instant);
