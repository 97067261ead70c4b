/* What tsearch() trees lack before glibc 2.30, which added twalk_r(). */
#pragma once

/* Visits each item once, in order. */
void search_tree_walk(const void *root, void (*visit)(void *item, void *context), void *context);
