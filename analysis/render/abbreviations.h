/* Shortens a page's long texts, and never two of them to the same. */
#pragma once

#include "analysis/render/table.h"
#include "analysis/util/dictionary.h"

struct abbreviations {
	struct dictionary texts; /* the short form of each, or NULL if it needs none */
};

#define ABBREVIATIONS_EMPTY ((struct abbreviations){{.value_size = sizeof(char *)}})

/* Add the texts that people see in each table, and then settle them. */
void abbreviations_add(struct abbreviations *abbreviations, const struct table *table);
void abbreviations_settle(struct abbreviations *abbreviations, size_t most_bytes);
const char *abbreviated(const struct abbreviations *abbreviations, const char *text);
void abbreviations_free(struct abbreviations *abbreviations);
