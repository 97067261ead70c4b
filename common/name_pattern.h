/*
 * Which ranges a trigger or a window's boundary names, decided inside the traced process.
 *
 * The text is a glob if it has `*`, `?` or a span such as [0-9]; brackets alone, as in layers[3], are common
 * in names, and so are the stars of C++. Once a range has had the very text as its name, as `A*x` may, it
 * stands for that name alone.
 */
#pragma once

#include "common/parse.h"

#include <stdatomic.h>

enum name_match {
	NAME_DIFFERS,
	NAME_MATCHES,
	NAME_PROVES_EXACT /* it matches, and those that did before should not have */
};

struct name_pattern {
	struct span text;
	atomic_bool is_glob;
};

/* `text` must outlive the pattern. */
void name_pattern_init(struct name_pattern *pattern, const char *text);
/* Any thread, without a lock. `name` is without PyTorch's suffixes. */
enum name_match name_pattern_match(struct name_pattern *pattern, const char *name, size_t size);
