/*
 * A thread's side of the window. When the epoch has changed, the thread asks whether it is paused, and marks
 * the ranges that were open across the change as cut. While a boundary waits for a name, every event takes
 * the general path, so that the thread can count the ranges of that name and open or close the window.
 */
#pragma once

#include "preload/record/producer.h"

/* The first four are steps of the general path. */

/* Counts the entry towards a window's boundary, and brings the thread up to date. True if it is paused. */
bool pause_before(struct producer *self, const struct entry *entry, uint32_t *epoch);
/* Follows an entry that a paused thread does not record. */
void pause_skip(struct producer *self, const struct entry *entry);
/* Ends the window if the entry ended its last range. */
void pause_after(struct producer *self, const struct entry *entry);
/* Whether every event must take the general path, because a boundary is waiting for it. */
bool pause_watches_events(const struct capture *capture);

/* The program's own pause or resume. A `tid` of 0 means all threads. */
void pause_request(uint64_t tid, bool paused);

/* The rest are in paused_starts.c. */

void paused_starts_add(struct producer *self, const struct entry *start);
/* Whether a stop must take the general path, to look for its start. */
bool paused_starts_wait(void);
/* Records or forgets the start of this range, if it waits. False if the whole range lay in a pause. */
bool paused_starts_settle(struct producer *self, const struct entry *stop);
/* After some thread was resumed at `resumed_tick`: records the starts of all threads that have been. */
void paused_starts_record(struct producer *self, uint64_t resumed_tick);
