/* A trace's notes, for a trace that the reader does not list yet. */
#pragma once

#include "analysis/reader/internal.h"

int notes_read(struct trace *trace, libtrace_handler handler, void *context);
