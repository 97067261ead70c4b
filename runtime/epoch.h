/*
 * The one word that every event checks, on any thread. Whatever the fast path takes for granted holds for one
 * epoch: a start, a pause or the exit renews it. It has a page to itself, which the kernel zeroes in every
 * child that gets its own memory, so a child notices that it is new even where no fork handler ran.
 */
#pragma once

#include "runtime/work_lock.h"

#ifdef __x86_64__
#define LARGEST_PAGE_BYTES 4096
#else
#define LARGEST_PAGE_BYTES 65536
#endif

/* Equal to no epoch, not even a zeroed one. */
#define EPOCH_NONE UINT32_MAX

enum capture_state {
	CAPTURE_NEW,
	CAPTURE_STARTING,
	CAPTURE_ON,
	CAPTURE_CLOSED, /* after the final drain: each event goes straight to the file, unless LOADED_LATE */
	CAPTURE_OFF,    /* it could not start */
};

struct epoch_page {
	/* A thread may take the fast path only under the epoch at which it last checked everything else. */
	_Alignas(LARGEST_PAGE_BYTES) _Atomic uint32_t epoch;
	_Atomic uint32_t state;
	_Atomic uint32_t dropped_early; /* before there was a page to count in */
	atomic_bool fault_said;
	_Atomic uint32_t generation; /* see fork_generation() */
	_Atomic uint32_t visitors;   /* threads in the general path, if LOADED_LATE */
	/* Here, so that every child finds them free. */
	struct work_lock starting;
	pthread_mutex_t channels_lock; /* guards additions to the process page's table of channels */
	pthread_mutex_t window_lock;
};

extern struct epoch_page epoch_page __attribute__((visibility("hidden")));

/* Sends every thread through the general path once. */
void epoch_renew(void);
