#pragma once

#include "abi/torch.h"

#include <link.h>

enum {
	SHAPES_TEXT_BYTES = 512
};

/* Inside the loader. False if this build's tensors are not laid out as we know them. */
bool torch_shapes_prepare(const struct link_map *library);
/*
 * In a start callback: writes "[[8, 64], [64], []]", as torch.profiler shows them, or nothing if there are no
 * inputs. False if the text was too long, and so ends in "...".
 */
bool torch_shapes_write(char text[SHAPES_TEXT_BYTES], const struct torch_record *record);
