/* Arm NN's timeline stream: packets back to back, little-endian, with nothing aligned. See docs/armnn.md. */
#pragma once

#include <stdint.h>

#define ARMNN_MAGIC 0x45495434U
/* The stream's info, hardware version and software version, by which our own exports are known. */
#define ARMNN_OUR_IDENTITY "ArmNN\0\0libtrace"
/* In our exports, what precedes an argument's key. */
#define ARMNN_ARG_PREFIX "arg:"

enum {
	ARMNN_PACKET_MAX_BYTES = 4096,
	ARMNN_LABEL_MAX_BYTES = 4071,
	ARMNN_STREAM_VERSION = 4,
	ARMNN_READ_MAX_BYTES = 64 << 20, /* ours: a capture is read in memory */
};

enum armnn_packet_kind {
	ARMNN_METADATA = 0,
	ARMNN_DIRECTORY = 0x04000000,
	ARMNN_MESSAGES = 0x04010000,
};

struct armnn_packet_head {
	uint32_t kind;
	uint32_t body_bytes;
};

/* Offsets count from `magic`. */
struct armnn_metadata {
	uint32_t magic;
	uint32_t version;
	uint32_t packet_max_bytes;
	uint32_t pid;
	uint32_t info_at;
	uint32_t hardware_at;
	uint32_t software_at;
	uint32_t process_at;
	uint32_t versions_at;
	uint32_t reserved;
};

/* clang-format off */
/*	  constant      name                   for people              types    fields */
#define ARMNN_MESSAGE_TABLE(X) \
	X(LABEL,        "declareLabel",        "declare label",        "ps",    "guid,value") \
	X(ENTITY,       "declareEntity",       "declare entity",       "p",     "guid") \
	X(CLASS,        "declareEventClass",   "declare event class",  "pp",    "guid,nameGuid") \
	X(RELATIONSHIP, "declareRelationship", "declare relationship", "Ipppp", \
	  "relationshipType,relationshipGuid,headGuid,tailGuid,attributeGuid") \
	X(EVENT,        "declareEvent",        "declare event",        "@tp",   "timestamp,threadId,eventGuid")
/* clang-format on */

enum armnn_message {
#define X(constant, ...) ARMNN_##constant,
	ARMNN_MESSAGE_TABLE(X)
#undef X
	ARMNN_MESSAGE_COUNT
};

enum armnn_link {
	ARMNN_LINK_RETENTION,
	ARMNN_LINK_EXECUTION,
	ARMNN_LINK_DATA,
	ARMNN_LINK_LABEL
};

struct __attribute__((packed)) armnn_relationship {
	uint32_t kind;
	uint64_t guid;
	uint64_t head;
	uint64_t tail;
	uint64_t attribute;
};

/* A string is its size with the NUL, then its bytes, padded to four. */
static inline uint64_t armnn_padded(uint64_t bytes)
{
	return (bytes + 3) & ~(uint64_t)3;
}
