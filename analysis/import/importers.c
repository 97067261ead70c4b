/* The foreign formats that the reader opens. */
#include "analysis/import/armnn_capture.h"

const struct importer importers[] = {{armnn_claim, armnn_load}, {0}};
