#pragma once

#include <stdbool.h>

/* False only if no loaded object but ours defines the symbol. */
bool may_be_defined_by_others(const char *name);
