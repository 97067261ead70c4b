#include "analysis/reader/nodes.h"

#include "analysis/reader/for_model.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

static bool is_of_runtime(const struct label *label)
{
	return label->shown.category && !strcmp(label->shown.category, category_name(CATEGORY_ONNXRUNTIME));
}

bool is_run_label(const struct label *label)
{
	unsigned kind = label->kind & RECORD_KIND_MASK;

	return kind == RECORD_PUSH && label->raw_bytes >= strlen("Run") &&
	       !memcmp(label->raw, "Run", strlen("Run")) && is_of_runtime(label);
}

bool is_node_span(const struct libtrace_event *event)
{
	return event->type == LIBTRACE_RANGE && (label_of(event)->kind & RECORD_KIND_MASK) == RECORD_SPAN &&
	       is_of_runtime(label_of(event));
}

uint32_t session_of(const struct libtrace_event *event)
{
	struct libtrace_args arg;

	return libtrace_args_find(&arg, event, "session") ? (uint32_t)arg.value.u : 0;
}

size_t runs_up_to(const struct nodes *nodes, uint32_t session, int64_t ts_ns)
{
	size_t low = 0;

	for (size_t high = nodes->run_count; low < high;) {
		size_t middle = (low + high) / 2;
		const struct node_run *run = &nodes->runs[middle];

		if ((ORDER(run->session, session) ?: ORDER(run->ts_ns, ts_ns)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int compare_loose_nodes(const void *left, const void *right)
{
	const struct loose_node *a = left;
	const struct loose_node *b = right;

	return ORDER(a->ts_ns, b->ts_ns) ?: ORDER(a->tid, b->tid);
}

static const struct node_run *run_of(const struct nodes *nodes, const struct libtrace_event *range)
{
	for (size_t i = runs_up_to(nodes, session_of(range), range->ts_ns);
	     i-- && nodes->runs[i].ts_ns == range->ts_ns;)
		if (nodes->runs[i].tid == range->tid && !nodes->runs[i].is_async)
			return &nodes->runs[i];
	return NULL;
}

/* It lasts as long as the decoder's own labels, and like them is named by its owner. NULL without memory. */
static struct label *label_for(struct node_giver *giver, const struct nodes *nodes,
			       const struct node_text *name, const struct label *run)
{
	struct label *label;

	if (!giver->labels &&
	    !(giver->labels = (struct label **)calloc(nodes->name_count, sizeof(*giver->labels))))
		return NULL;
	giver->label_count = nodes->name_count;
	if (giver->labels[name->number])
		return giver->labels[name->number];
	label = malloc(sizeof(*label) + 3 * (size_t)name->size + 1);
	if (!label)
		return NULL;
	*label = (struct label){.shown.source = run->shown.source,
				.kind = RECORD_PUSH,
				.channel = run->channel,
				.raw = name->bytes,
				.raw_bytes = name->size};
	utf8_repair((char *)(label + 1), name->bytes, name->size);
	giver->decoder->on_label(label, (char *)(label + 1), CATEGORY_ONNXRUNTIME, giver->decoder->owner);
	/* Even a node that is called `Run` has none of its own to bring. */
	label->kept = label->passes;
	return giver->labels[name->number] = label;
}

static struct libtrace_event event_of(const struct node *node, struct label *label,
				      const struct libtrace_event *parent)
{
	struct libtrace_event event = *parent;

	event.label = &label->shown;
	event.flags = node->flags;
	event.ts_ns = node->ts_ns;
	event.dur_ns = node->dur_ns;
	event.self_ns = node->self_ns;
	event.parent = parent;
	event.depth = parent->depth + 1;
	event.encoded_args[0] = node->args->bytes;
	event.encoded_sizes[0] = node->args->size;
	event.encoded_args[1] = NULL;
	event.encoded_sizes[1] = 0;
	return event;
}

/* As everywhere, a range comes after those within it. `open` is the run, and has room after it. */
static int give_nodes(struct node_giver *giver, const struct nodes *nodes, const struct node_run *run,
		      struct libtrace_event *open)
{
	size_t depth = 0;
	int result = 0;

	for (size_t i = 0; i <= run->node_count && !result; i++) {
		const struct node *node = i < run->node_count ? &nodes->all[run->first_node + i] : NULL;
		struct label *label;

		while (depth > (node ? node->depth : 0) && !result)
			result = giver->give(&open[depth--], true, giver->decoder->owner);
		if (!node || result)
			break;
		label = label_for(giver, nodes, node->name, label_of(open));
		if (!label)
			return reader_fail(((const struct trace *)open->process)->reader, "out of memory");
		open[depth + 1] = event_of(node, label, &open[depth]);
		open->self_ns = open->self_ns > node->self_ns ? open->self_ns - node->self_ns : 0;
		depth++;
	}
	return result;
}

/*
 * The model finds a range's ancestors by its place among the decoder's open ranges, so the nodes are put
 * there. Ranges that began in the run and outlast it make way meanwhile.
 */
static int give_run(struct node_giver *giver, const struct nodes *nodes, const struct node_run *run,
		    size_t depth)
{
	struct decoder *decoder = giver->decoder;
	struct libtrace_event *range = &decoder->open[depth];
	struct libtrace_event later[NODE_DEPTH_MAX];
	size_t bytes = decoder->open_count > depth ? sizeof(later) : 0;
	int result;

	memcpy(later, range + 1, bytes);
	result = give_nodes(giver, nodes, run, range);
	memcpy(range + 1, later, bytes);
	return result ?: giver->give(range, false, decoder->owner);
}

int nodes_give(struct node_giver *giver, const struct nodes *nodes, const struct libtrace_event *event)
{
	const struct loose_node place = {event->ts_ns, event->id};
	const struct node_run *run =
		event->type == LIBTRACE_RANGE && is_run_label(label_of(event)) ? run_of(nodes, event) : NULL;

	if (run && run->node_count && event->depth + NODE_DEPTH_MAX <= OPEN_RANGES_MAX)
		return give_run(giver, nodes, run, event->depth);
	if (is_node_span(event) && !(nodes->loose_count && bsearch(&place, nodes->loose, nodes->loose_count,
								   sizeof(place), compare_loose_nodes)))
		return 0;
	return giver->give(event, false, giver->decoder->owner);
}

void reader_each_without_nodes(const struct libtrace_reader *reader, size_t process, stretch_taker *take,
			       void *context)
{
	const struct trace *trace = reader->traces[process];
	int64_t from_ns = INT64_MAX;
	int64_t to_ns = INT64_MIN;
	uint64_t count = 0;

	for (size_t i = 0; trace->nodes && i < trace->nodes->run_count; i++) {
		const struct node_run *run = &trace->nodes->runs[i];

		if (!run->is_bare || run->end_ns <= trace->process.from_ns ||
		    run->ts_ns >= trace->process.to_ns)
			continue;
		from_ns = MIN(from_ns, run->ts_ns);
		to_ns = MAX(to_ns, run->end_ns);
		count++;
	}
	if (count)
		take(from_ns, to_ns, count, context);
}

void node_giver_forget(struct node_giver *giver)
{
	for (size_t i = 0; i < giver->label_count; i++)
		free(giver->labels[i]);
	free((void *)giver->labels);
	giver->labels = NULL;
	giver->label_count = 0;
}

void nodes_free(struct nodes *nodes)
{
	if (!nodes)
		return;
	free(nodes->runs);
	free(nodes->all);
	free(nodes->loose);
	tdestroy(nodes->names, free);
	tdestroy(nodes->args, free);
	free(nodes);
}
