/*
 * ONNX Runtime tells of its nodes only when a session ends, so they are recorded as spans, long after their
 * runs. When the reader opens, a survey finds each node's run (node_survey.c). A read then gives the nodes
 * just before their run, as ranges nested in it, and leaves their spans out. So whatever reads events takes
 * them as it takes any others.
 *
 * A node that cannot nest stays an async range: it overlaps another, or its run is async or cannot be told.
 */
#pragma once

#include "analysis/reader/internal.h"

enum {
	NODE_DEPTH_MAX = 32
};

/* A name or a list of arguments, kept once. */
struct node_text {
	const uint8_t *bytes;
	uint32_t size;
	uint32_t number;
};

struct node {
	int64_t ts_ns;
	int64_t dur_ns;
	int64_t self_ns;
	const struct node_text
		*name; /* NULL for a range that was recorded within a run, which takes its own time */
	const struct node_text *args;
	uint32_t tid;
	uint32_t run; /* an index into `runs` */
	uint32_t session;
	uint8_t depth; /* below the run's children */
	uint8_t flags;
};

struct node_run {
	int64_t ts_ns;
	int64_t end_ns;
	int64_t reach_ns; /* the latest end of this run and those of its session before it */
	uint32_t session;
	uint32_t tid;
	uint32_t first_node;
	uint32_t node_count;
	bool is_async;
	bool succeeded;
	bool has_nodes;
	bool is_bare; /* it lacks nodes that it should have */
};

/* Where a span that stays one lies. */
struct loose_node {
	int64_t ts_ns;
	uint64_t tid;
};

/* Of one process. */
struct nodes {
	struct node_run *runs; /* by session and start */
	size_t run_count;
	struct node *all; /* by run and start */
	size_t count;
	struct loose_node *loose; /* in order */
	size_t loose_count;
	void *names; /* trees of struct node_text */
	void *args;
	uint32_t name_count;
	uint32_t args_count;
};

/* One thread's means of giving nodes. Set the first two members and zero the rest. */
struct node_giver {
	struct decoder *decoder; /* its owner is the context of `give` */
	int (*give)(const struct libtrace_event *event, bool is_node, void *context);
	struct label **labels; /* by the number of the name, for the chunk that is being read */
	size_t label_count;
};

int nodes_survey(struct libtrace_reader *reader);
void nodes_free(struct nodes *nodes);

bool is_run_label(const struct label *label);
bool is_node_span(const struct libtrace_event *event);
uint32_t session_of(const struct libtrace_event *event);
/* How many runs come before that place, or begin there. */
size_t runs_up_to(const struct nodes *nodes, uint32_t session, int64_t ts_ns);
int compare_loose_nodes(const void *left, const void *right);

/* Gives what the decoder's `event` stands for: itself, nothing, or a run's nodes and then the run. */
int nodes_give(struct node_giver *giver, const struct nodes *nodes, const struct libtrace_event *event);
/* After each chunk. */
void node_giver_forget(struct node_giver *giver);
