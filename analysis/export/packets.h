/* One sequence of Perfetto's TracePackets, with the strings that it has interned. */
#pragma once

#include "analysis/export/protobuf.h"
#include "analysis/util/dictionary.h"

#include <stdbool.h>
#include <stdio.h>

/* Field numbers and enumerators of perfetto_trace.proto, by message. */
enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_TRACK = 60,
	FLAG_STATE_CLEARED = 1,
	FLAG_NEEDS_STATE = 2,

	INTERNED_ID = 1,
	INTERNED_TEXT = 2,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,

	PROCESS_PID = 1,
	PROCESS_NAME = 6,

	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,

	EVENT_ANNOTATION = 4,
	EVENT_LEGACY = 6,
	EVENT_TYPE = 9,
	EVENT_TRACK = 11,
	EVENT_COUNTER_VALUE = 44,
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3,
	TYPE_COUNTER = 4,

	LEGACY_PHASE = 2,
	LEGACY_ID = 6,
	LEGACY_BINDS_TO_ENCLOSING = 12,

	ANNOTATION_BOOL = 2,
	ANNOTATION_UNSIGNED = 3,
	ANNOTATION_SIGNED = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_STRING = 6,
	ANNOTATION_POINTER = 7,
};

enum string_kind {
	STRING_CATEGORY,
	STRING_NAME,
	STRING_KEY,
	STRING_KINDS
};

/* Set `out` and zero the rest. */
struct packets {
	FILE *out;
	struct protobuf body; /* of the next TrackEvent or TrackDescriptor */
	bool spell_out;       /* the body is for later, when the interned strings may be gone */
	bool has_state;
	struct protobuf definitions;
	struct protobuf packet;
	struct dictionary strings[STRING_KINDS];
	size_t string_bytes;
};

void packets_add_string(struct packets *packets, enum string_kind kind, const char *text);
/* Each writes the body as a packet, and empties it. */
void packets_write_event(struct packets *packets, int64_t ts_ns);
void packets_write_track(struct packets *packets);
void packets_free(struct packets *packets);
