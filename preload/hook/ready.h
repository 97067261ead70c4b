/* Tells the APIs of ON_READY rows that their library can be called. */
#pragma once

void ready_at_load(void);
/* On any thread that is about to call dlsym() on a handle. */
void ready_catch_up(void);
/* From a row's function: has it run again after the next load. */
void ready_postpone(void);
