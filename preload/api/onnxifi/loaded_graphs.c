#include "preload/api/onnxifi/loaded_graphs.h"

#include "preload/hook/handle_table.h"

enum {
	BUCKETS = 128
};

/* Atomic, because a program may run a graph on one thread while it sets the inputs on another. */
struct graph {
	_Atomic uint64_t number;
	_Atomic char inputs[sizeof(struct tensor_text)];
};

static _Atomic(void *) ways[HANDLE_WAYS];
static const struct handle_table table = {BUCKETS, sizeof(struct graph), ways};
static _Atomic uint64_t graphs_loaded;

static struct graph *find(const struct library *library, onnxifi_handle graph)
{
	return handle_find(&table, handle_key(library, graph));
}

uint64_t graph_loaded(const struct library *library, onnxifi_handle graph)
{
	uint64_t number = atomic_fetch_add(&graphs_loaded, 1) + 1;
	uint64_t key = handle_key(library, graph);
	struct graph *slot;

	graph_releasing(library, graph);
	slot = handle_reserve(&table, key);
	if (slot) {
		atomic_store(&slot->number, number);
		atomic_store(&slot->inputs[0], '\0');
		handle_publish(slot, key);
	}
	return number;
}

void graph_releasing(const struct library *library, onnxifi_handle graph)
{
	struct graph *slot = handle_claim(&table, handle_key(library, graph));

	if (slot)
		handle_free(slot);
}

uint64_t graph_number(const struct library *library, onnxifi_handle graph)
{
	const struct graph *known = find(library, graph);

	return known ? atomic_load(&known->number) : 0;
}

void graph_set_inputs(const struct library *library, onnxifi_handle graph, const char *inputs)
{
	struct graph *known = find(library, graph);

	for (size_t i = 0; known && i < sizeof(known->inputs); i++) {
		atomic_store_explicit(&known->inputs[i], inputs[i], memory_order_relaxed);
		if (!inputs[i])
			break;
	}
}

const char *graph_inputs(struct tensor_text *out, const struct library *library, onnxifi_handle graph)
{
	const struct graph *known = find(library, graph);
	size_t size = 0;

	while (known && size < sizeof(out->text) - 1 &&
	       (out->text[size] = atomic_load_explicit(&known->inputs[size], memory_order_relaxed)))
		size++;
	out->text[size] = '\0';
	return out->text;
}
