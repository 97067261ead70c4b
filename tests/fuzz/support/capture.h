/* What the fuzzers share: a capture in the current directory, and a reading of it that checks every promise.
 */
#pragma once

#include "format/frame.h"
#include "format/ring.h"

#define CAPTURE_TRACE "input" TRACE_SUFFIX
#define CAPTURE_RING "input" RING_SUFFIX

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void capture_write(const char *path, const void *bytes, size_t size);
/* Aborts if the reader hands out anything that reader.h rules out. */
void capture_read(void);
