/* Imports Trace Event JSON, Chrome's format. conversion.h tells how. */
#pragma once

#include "analysis/reader/importer.h"

enum import_claim trace_event_claim(const char *path);
int trace_event_load(const struct import *import);
