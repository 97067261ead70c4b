/*
 * Records the nodes of a profile as spans. They come long after their runs, and analysis/reader/nodes.c puts
 * them inside those.
 */
#pragma once

#include <stdint.h>

/* Tells the reader that this process's runs of the session should have nodes, so that it can miss them. */
void nodes_announce(uint64_t session);
/* Those that this process ran. `start_ns` is the profile's, on the monotonic clock. */
int nodes_record(int fd, uint64_t session, uint64_t start_ns);
