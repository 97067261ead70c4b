/* The export formats. A new one is a row here and a file beside this one. */
#pragma once

#include "analysis/model/pass.h"
#include "analysis/util/domain.h"
#include "analysis/util/own_export.h"

#include <stdio.h>

#define EXPORTED_TYPES (LIBTRACE_RANGE | LIBTRACE_MARK | LIBTRACE_COUNTER)

#define EXPORT_TABLE(X) X(chrome) X(perfetto) X(sqlite) X(csv) X(folded) X(armnn)

/* Each streams the reader's events to `out`. A failed write only stops it: closing `out` tells why. */
#define X(format) int export_##format(struct libtrace_reader *reader, FILE *out);
EXPORT_TABLE(X)
#undef X

/* The one format that is several files. `output` is what -o gave, or NULL. */
int export_otf2(struct libtrace_reader *reader, const char *output);
