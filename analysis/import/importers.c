/* The foreign formats that the reader opens. */
#include "analysis/import/armnn_capture.h"
#include "analysis/import/trace_event/trace_event.h"

const struct importer importers[] = {{armnn_claim, armnn_load}, {trace_event_claim, trace_event_load}, {0}};
