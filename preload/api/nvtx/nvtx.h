/* What the NVTX files share. Nothing here takes a lock, calls malloc or changes errno. */
#pragma once

#include "format/args.h"
#include "format/ring.h"
#include "preload/hook/calls.h"

#include <wchar.h>

/* Room for one character more than a name holds, so that a longer text is still seen to be cut. */
enum {
	NVTX_TEXT_BYTES = NAME_MAX_BYTES + 8
};

/* Returns `out`, which holds NVTX_TEXT_BYTES, filled with UTF-8. */
const char *nvtx_narrow(char *out, const wchar_t *text);
/* The same from UTF-8, -16 or -32, with `unit` bytes to a unit. Returns how many of `length` units fit. */
size_t nvtx_narrow_units(char *out, size_t capacity, const void *text, size_t unit, size_t length);
/* Zeroed memory, and a copy of a text, that last as long as the process. NULL if there is no memory. */
void *nvtx_allocate(size_t bytes);
const char *nvtx_keep(const char *text);
void nvtx_name_category(uint8_t channel, uint32_t category, const char *name);
/* The category's name if it has one, or else its number. */
struct arg nvtx_category_arg(uint8_t channel, uint32_t category);

/* As a pointer, so that it is shown in hex. */
static inline struct arg nvtx_color_arg(uint32_t color)
{
	return arg_pointer("color", color);
}

/* In readable.c, for addresses that may be wrong. This one reads at most a page. */
bool nvtx_try_read(void *out, uintptr_t address, size_t size);
/* The units before the first that is zero, up to `limit`. SIZE_MAX if they cannot be read. */
size_t nvtx_text_length(uintptr_t address, size_t unit, size_t limit);
