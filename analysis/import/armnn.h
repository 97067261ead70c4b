/* Arm NN captures as traces. */
#pragma once

#include "analysis/reader/internal.h"

enum armnn_origin {
	ARMNN_NOT_A_CAPTURE,
	ARMNN_FROM_ARM_NN,
	ARMNN_FROM_EXPORT
};

/* By the file's first bytes: captures have no suffix. */
enum armnn_origin armnn_sniff(const char *path);
/* Describes the process, and turns the whole capture into chunks in memory. */
int armnn_load(struct libtrace_reader *reader, struct trace *trace);
