/*
 * A bounded, lock-free table from a library's handle to a payload. Its slots are laid out way by way, and a
 * way is mapped when a bucket first needs it, so a table that is nearly empty takes little memory.
 */
#pragma once

#include "preload/hook/library.h"

enum {
	HANDLE_WAYS = 32
};

struct handle_table {
	uint32_t buckets;
	uint32_t payload_bytes; /* a multiple of 8 */
	_Atomic(void *) *ways;  /* HANDLE_WAYS of them */
};

/* Two libraries may hand out the same value, and 0 is a handle like any other. */
uint64_t handle_key(const struct library *library, uint64_t handle);

/* A slot's payload, or NULL. One that is reserved or claimed is the caller's until published or freed. */
void *handle_find(const struct handle_table *table, uint64_t key);
void *handle_reserve(const struct handle_table *table, uint64_t key);
void *handle_claim(const struct handle_table *table, uint64_t key);
/* Visits the slots that are published. */
void handle_each(const struct handle_table *table, void (*visit)(void *payload, const void *context),
		 const void *context);

void handle_publish(void *payload, uint64_t key);
void handle_free(void *payload);
