#include "analysis/export/tracks.h"

#include "analysis/util/memory.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	DESCRIBED_MAX = 100000,
	POOL_SIZE = 256
};

/* The tracks for one category's overlapping ranges. Viewers show them as one, because they share a name. */
struct pool {
	size_t made;
	uint64_t uuids[POOL_SIZE];
	int64_t free_from_ns[POOL_SIZE];
};

/* A uuid follows from what its track stands for, so a forgotten track is merely described twice. */
static bool is_new(struct tracks *tracks, uint64_t uuid)
{
	bool *described;
	bool was_described;

	if (tracks->described.count > DESCRIBED_MAX)
		dictionary_free(&tracks->described);
	tracks->described.value_size = sizeof(*described);
	described = dictionary_get(&tracks->described, &uuid, sizeof(uuid));
	was_described = *described;
	*described = true;
	return !was_described;
}

/* Above the uuids of the pools, which are counted. Threads take the next 2^32. */
static uint64_t process_uuid(const struct libtrace_process *process)
{
	return (2 * (uint64_t)process->index + 2) << 32;
}

static uint64_t thread_uuid(const struct libtrace_process *process, uint32_t tid)
{
	return process_uuid(process) | 1ULL << 32 | tid;
}

void tracks_describe_process(struct tracks *tracks, const struct libtrace_process *process)
{
	struct protobuf *body = &tracks->packets->body;
	SCOPED char *name = timeline_process_name(process);
	size_t start;

	protobuf_varint(body, TRACK_UUID, process_uuid(process));
	start = protobuf_open(body, TRACK_PROCESS);
	protobuf_varint(body, PROCESS_PID, tracks->timeline->pids[process->index]);
	protobuf_string(body, PROCESS_NAME, name);
	protobuf_close(body, start);
	packets_write_track(tracks->packets);
}

static void describe_thread(struct tracks *tracks, const struct libtrace_process *process, uint32_t tid,
			    const char *name)
{
	struct protobuf *body = &tracks->packets->body;
	size_t start;

	protobuf_varint(body, TRACK_UUID, thread_uuid(process, tid));
	start = protobuf_open(body, TRACK_THREAD);
	protobuf_varint(body, THREAD_PID, tracks->timeline->pids[process->index]);
	protobuf_varint(body, THREAD_TID, tid);
	if (name[0])
		protobuf_string(body, THREAD_NAME, name);
	protobuf_close(body, start);
	packets_write_track(tracks->packets);
}

static void describe_child(struct tracks *tracks, const struct libtrace_process *process, uint64_t uuid,
			   const char *name, bool is_counter)
{
	struct protobuf *body = &tracks->packets->body;

	protobuf_varint(body, TRACK_UUID, uuid);
	protobuf_varint(body, TRACK_PARENT, process_uuid(process));
	protobuf_string(body, TRACK_NAME, name);
	if (is_counter)
		protobuf_close(body, protobuf_open(body, TRACK_COUNTER));
	packets_write_track(tracks->packets);
}

uint64_t track_of_thread(struct tracks *tracks, const struct libtrace_process *process, uint32_t tid)
{
	if (is_new(tracks, thread_uuid(process, tid)))
		describe_thread(tracks, process, tid, "");
	return thread_uuid(process, tid);
}

uint64_t track_of_counter(struct tracks *tracks, const struct libtrace_event *counter, const char *key)
{
	SCOPED char *name = text_format("%s %s", counter->label->name, key);
	uint64_t uuid = XXH64(name, strlen(name), counter->process->index) >> 2 | 1ULL << 62;

	if (is_new(tracks, uuid))
		describe_child(tracks, counter->process, uuid, name, true);
	return uuid;
}

static struct pool *pool_for(struct tracks *tracks, const struct libtrace_event *range)
{
	if (tracks->pooled_process != range->process)
		dictionary_free(&tracks->pools);
	tracks->pooled_process = range->process;
	tracks->pools.value_size = sizeof(struct pool);
	return dictionary_get(&tracks->pools, range->label->category, strlen(range->label->category));
}

uint64_t track_of_overlapping(struct tracks *tracks, const struct libtrace_event *range)
{
	struct pool *pool = pool_for(tracks, range);
	size_t count = pool->made < POOL_SIZE ? pool->made : POOL_SIZE;
	size_t slot = 0;

	while (slot < count && pool->free_from_ns[slot] > range->ts_ns)
		slot++;
	if (slot == count) {
		slot = pool->made++ % POOL_SIZE;
		pool->uuids[slot] = ++tracks->last_uuid;
		describe_child(tracks, range->process, pool->uuids[slot], range->label->category, false);
	}
	pool->free_from_ns[slot] = range->ts_ns + range->dur_ns;
	return pool->uuids[slot];
}

void tracks_finish(struct tracks *tracks)
{
	for (size_t i = 0; i < tracks->timeline->threads.count; i++) {
		const struct timeline_thread *thread = tracks->timeline->threads.values[i];

		describe_thread(tracks, thread->process, thread->tid, thread->name);
	}
	dictionary_free(&tracks->described);
	dictionary_free(&tracks->pools);
}
