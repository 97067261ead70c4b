/* What the NVTX files share. Nothing here takes a lock, calls malloc or changes errno. */
#pragma once

#include "format/ring.h"
#include "preload/hook/calls.h"

#include <wchar.h>

/* Room for one character more than a name holds, so that a longer text is still seen to be cut. */
enum {
	NVTX_TEXT_BYTES = NAME_MAX_BYTES + 8
};

/* Returns `out`, which holds NVTX_TEXT_BYTES, filled with UTF-8. */
const char *nvtx_narrow(char *out, const wchar_t *text);
/* A copy that lasts as long as the process. NULL if there is no memory. */
const char *nvtx_keep(const char *text);
void nvtx_name_category(uint8_t channel, uint32_t category, const char *name);
/* NULL if it has none. */
const char *nvtx_category_name(uint8_t channel, uint32_t category);
