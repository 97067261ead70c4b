/*
 * Which names keep a row, when there are too many even with their digits folded: those that take the most
 * time, and those that recur most, wherever in the run they appear. They are chosen before any is counted, so
 * each has all of its events.
 */
#pragma once

#include "analysis/model/pass.h"

/* Fills `chosen`, which starts zeroed, for `struct rows`. The caller frees it whatever the result. */
int names_choose(struct dictionary *chosen, struct libtrace_reader *reader, const struct pass *pass);
