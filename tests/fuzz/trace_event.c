/* The input is a whole file of Trace Event JSON, plain or gzipped. Seeds: events */
#include "support/capture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	capture_write(CAPTURE_TRACE, data, size);
	capture_read();
	return 0;
}
