/*
 * Which inlined functions lay inside the `try` that has caught an exception. They share a frame with the
 * `catch`, so the stack cannot tell. But the hooks count as calls that may throw, and the function's
 * exception table says where each would land.
 */
#pragma once

#include "preload/api/host/frames.h"

/*
 * `sharing` are the functions of one frame, outermost first. Returns how many lie outside the `try`: all of
 * them if it cannot tell. `thrown` is what __cxa_begin_catch got, and `catch_site` is where that returns
 * to.
 */
size_t try_block_survivors(const struct frame *sharing, size_t count, const void *thrown,
			   const void *catch_site);
