/* A line on the terminal that says how far a long read has come. */
#pragma once

#include "libtrace/reader.h"

/* It appears a second from now, and only if stderr is a terminal. */
void progress_follow(struct libtrace_reader *reader);
