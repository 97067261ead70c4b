/* This process's rank. Start-up and the holder of the drain lock call these, so never two threads at once. */
#pragma once

#include "common/launchers.h"

struct rank rank_now(void);
/*
 * The birth of the process that the launcher started for this rank: this one, or the furthest ancestor with
 * the same rank. 0 if there is no rank.
 */
uint64_t rank_task_birth(void);
/* Looks whether the program has given itself another rank. `at_exit` allows a way that needs a descriptor. */
bool rank_has_changed(bool at_exit);
