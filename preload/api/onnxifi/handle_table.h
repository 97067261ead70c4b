/*
 * A fixed, lock-free index from a library's handle to a slot; the user keeps an array of payloads beside it.
 * Slots are laid out way by way, so a table that is nearly empty touches few pages.
 */
#pragma once

#include "preload/hook/library.h"

enum {
	HANDLE_WAYS = 16
};

struct handle_table {
	uint32_t buckets;
	_Atomic uint8_t *ways_used; /* for each bucket, the most that it has held */
	_Atomic uint64_t *keys;     /* buckets * HANDLE_WAYS */
};

/* Two libraries may hand out the same value, and 0 is a handle like any other. */
uint64_t handle_key(const struct library *library, onnxifi_handle handle);

/* A slot, or a negative errno. One that is reserved or claimed is the caller's until published or freed. */
int handle_find(const struct handle_table *table, uint64_t key);
int handle_reserve(const struct handle_table *table, uint64_t key);
int handle_claim(const struct handle_table *table, uint64_t key);

void handle_publish(const struct handle_table *table, int slot, uint64_t key);
void handle_free(const struct handle_table *table, int slot);
