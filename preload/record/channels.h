/*
 * Numbers for channels, within each of which pushes and pops pair. A category has one whose number is its
 * own, and any thread may make more. A forked child keeps the numbers, but must publish them again.
 */
#pragma once

#include "runtime/capture.h"

/* Finds or takes the place of `key` among `keys`, without a lock. Returns `count` if all are taken. */
size_t claim_slot(_Atomic uint64_t *keys, size_t count, uint64_t key);

/* The same `identity` always gets the same channel; past CHANNEL_LIMIT, the category's own. */
uint8_t channel_for(enum category category, const char *identity, const char *shown_name);
enum category channel_category(uint8_t channel);
/* Enters the channel in the process page, unless it is there. That must precede its first record. */
void channel_publish(struct capture *capture, uint8_t channel);
