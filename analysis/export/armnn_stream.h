/* Writes the packets and messages of an Arm NN timeline stream. */
#pragma once

#include "abi/armnn.h"

#include <stdio.h>

struct armnn_stream {
	FILE *out;
	uint64_t written_bytes;
	uint64_t next_guid;
	uint64_t start_class;
	uint64_t end_class;
	uint64_t recent_labels[4096]; /* these need not be declared again */
	size_t size;
	uint8_t body[ARMNN_PACKET_MAX_BYTES - sizeof(struct armnn_packet_head)];
};

/* Writes all that precedes the first entity. */
void armnn_begin(struct armnn_stream *stream, FILE *out, uint32_t pid, const char *process_name);
void armnn_finish(struct armnn_stream *stream);

/* Each declares a thing and returns its GUID. A label's text is escaped to ASCII, and cut to fit a packet. */
uint64_t armnn_label(struct armnn_stream *stream, const char *text);
uint64_t armnn_entity(struct armnn_stream *stream);
uint64_t armnn_event(struct armnn_stream *stream, uint64_t ns, uint32_t tid);

void armnn_relate(struct armnn_stream *stream, enum armnn_link kind, uint64_t head, uint64_t tail,
		  uint64_t attribute);
