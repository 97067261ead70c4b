/* Async ranges that began during a pause, kept so that those still open can be named when it ends. */
#pragma once

#include "preload/record/producer.h"

/* Any thread, without a lock. A start whose place is taken is left out, and its stop will be unmatched. */
void paused_starts_add(const struct entry *start, uint64_t paused_tick);
bool paused_starts_try_remove(const struct entry *stop);
/* Records, as cut, the starts from pauses before `resumed_tick`. */
void paused_starts_record(struct producer *self, uint64_t resumed_tick);
