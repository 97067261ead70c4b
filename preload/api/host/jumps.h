/*
 * Sees longjmp and `catch` as they happen, so that the functions which they skip end at that moment. Exports
 * of those names would reach every program. Instead we rebind the calls of the objects that came with this
 * one, and only if its functions are traced. For other jumps, frames.c goes by the stack at the next hook.
 */
#pragma once

/* Any thread. Only the first call does anything. */
void jumps_watch(void);
