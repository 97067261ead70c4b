/*
 * Captures that a running program begins and ends, one after another, as libtrace.capture() does. Only
 * libtrace-capture.so has them: it is built from the same sources, with LOADED_LATE. No event starts a
 * capture there, so nothing is recorded between two, or in a forked child.
 *
 * Each capture has a generation of its own, as if the process had forked, so what a thread keeps of an
 * earlier one is stale in the way that all code knows. One thread at a time begins and ends them.
 */
#pragma once

#include "common/basics.h"

/* Takes texts such as LIBTRACE_OUT=/tmp, up to a NULL. They stand for the variables until late_end(). */
void late_configure(char **settings);
char **late_settings(void);
/* False, with the reason said, if there is no capture. */
bool late_begin(void);
/* The trace file is whole afterwards, and no thread or descriptor of ours is left. */
void late_end(void);

/* In place of stderr, which a notebook may not show. Any thread. */
void late_keep_line(const char *line, size_t size);
/* Moves the oldest line that was kept to `line`. False if there is none. */
bool late_take_line(char *line, size_t capacity);
