#include "analysis/reader/batch_tables.h"

#include <search.h>
#include <stdlib.h>

enum {
	FIRST_CAPACITY = 1024
};

struct pooled {
	const char *text;
	uint32_t number;
	/* If it has been a name: the origin that it last had. */
	size_t origin;
	const struct pooled *category;
	const struct pooled *source;
	char copy[];
};

struct batch_row {
#define X(name, type, shown, tables) type name;
	FIELD_TABLE(X)
#undef X
};

static int grow(struct batch_table *table, enum table_id which, size_t more)
{
	size_t capacity = 2 * table->capacity + more + FIRST_CAPACITY;

#define X(name, type, shown, tables)                                                            \
	if ((tables)&1 << which && !array_resize((void *)&table->name, capacity, sizeof(type))) \
		return -1;
	FIELD_TABLE(X)
#undef X
	table->capacity = capacity;
	return 0;
}

/* `which` is a constant, so only that table's stores remain. */
static ALWAYS_INLINE int append(struct tables *all, enum table_id which, const struct batch_row *row)
{
	struct batch_table *table = &all->of[which];
	size_t at = table->count;

	if (at == table->capacity && grow(table, which, 1))
		return -1;
#define X(name, type, shown, tables) \
	if ((tables)&1 << which)     \
		table->name[at] = row->name;
	FIELD_TABLE(X)
#undef X
	table->count = at + 1;
	return 0;
}

static int compare_pooled(const void *left, const void *right)
{
	return strcmp(((const struct pooled *)left)->text, ((const struct pooled *)right)->text);
}

static int append_text(struct tables *tables, enum table_id which, const char *text)
{
	struct batch_table *table = &tables->of[which];
	size_t size = strlen(text) + 1;

	if (table->capacity - table->count < size && grow(table, which, size))
		return -1;
	memcpy(table->bytes + table->count, text, size);
	table->count += size;
	return 0;
}

static struct pooled *pool(struct tables *tables, const char *text)
{
	struct pooled **found = tfind(&(struct pooled){.text = text}, &tables->strings, compare_pooled);
	struct pooled *pooled;
	size_t size;

	if (found)
		return *found;
	size = strlen(text) + 1;
	pooled = calloc(1, sizeof(*pooled) + size);
	if (!pooled || append_text(tables, TABLE_STRINGS, text)) {
		free(pooled);
		return NULL;
	}
	pooled->text = memcpy(pooled->copy, text, size);
	pooled->number = tables->string_count++;
	if (tsearch(pooled, &tables->strings, compare_pooled))
		return pooled;
	free(pooled);
	return NULL;
}

/* For a text that is usually the same as last time. */
static const struct pooled *repool(struct tables *tables, const struct pooled **last, const char *text)
{
	if (!*last || strcmp((*last)->text, text) != 0)
		*last = pool(tables, text);
	return *last;
}

static bool same_thread(const struct tables *tables, size_t origin, const struct libtrace_event *event)
{
	const struct batch_table *origins = &tables->of[TABLE_ORIGINS];

	return origins->tid[origin] == event->tid && origins->thread[origin] == tables->thread_name->number;
}

/* PyTorch's suffixes make a label for each event, so the origin that this name last had often fits. */
static NOINLINE int add_origin(struct tables *tables, const struct libtrace_event *event)
{
	const struct batch_table *origins = &tables->of[TABLE_ORIGINS];
	struct libtrace_label *label = event->label;
	struct pooled *name = pool(tables, label->name);
	struct batch_row row = {.thread = tables->thread_name->number,
				.process = (int32_t)event->process->index,
				.tid = event->tid};
	const struct pooled *category;
	const struct pooled *source;

	if (!name)
		return -1;
	category = name->category;
	source = name->source;
	if (!repool(tables, &name->category, label->category) ||
	    !repool(tables, &name->source, label->source))
		return -1;
	if (category != name->category || source != name->source ||
	    !same_thread(tables, name->origin, event) || origins->process[name->origin] != row.process) {
		row.name = name->number;
		row.cat = name->category->number;
		row.source = name->source->number;
		if (append(tables, TABLE_ORIGINS, &row)) {
			name->category = NULL;
			return -1;
		}
		name->origin = origins->count - 1;
	}
	label->memo = (void *)(uintptr_t)(name->origin + 1);
	return 0;
}

/* The label's memo is 1 more than the origin that it last had. */
static int find_origin(struct tables *tables, const struct libtrace_event *event, uint32_t *origin)
{
	size_t last = (uintptr_t)event->label->memo;

	if (!repool(tables, &tables->thread_name, event->thread_name) ||
	    ((!last || !same_thread(tables, last - 1, event)) && add_origin(tables, event)))
		return -1;
	*origin = (uint32_t)((uintptr_t)event->label->memo - 1);
	return 0;
}

static NOINLINE int add_values(struct tables *tables, struct libtrace_event event, struct batch_row row)
{
	struct libtrace_args arg;

	/* Flags have a column, and need not come again as arguments. */
	event.flags = 0;
	for (libtrace_args_begin(&arg, &event); libtrace_args_next(&arg);) {
		const struct pooled *key = pool(tables, arg.key);
		bool is_text = arg.type == LIBTRACE_ARG_STRING;

		/* Values are not pooled: PyTorch has a new one for each event. */
		if (!key || (is_text && append_text(tables, TABLE_TEXTS, arg.text)))
			return -1;
		row.key = key->number;
		row.type = (uint8_t)arg.type;
		row.bits = is_text ? tables->text_count++ : arg.value.u;
		if (event.type == LIBTRACE_COUNTER ? append(tables, TABLE_COUNTERS, &row)
						   : append(tables, TABLE_ARGS, &row))
			return -1;
	}
	return 0;
}

static bool has_args(const struct libtrace_event *event)
{
	return event->encoded_sizes[0] || event->encoded_sizes[1] || label_of(event)->suffixes[0];
}

int tables_add(struct tables *tables, const struct libtrace_event *event, int64_t id, int64_t parent)
{
	struct batch_row row = {.id = id,
				.parent = parent,
				.ts_ns = event->ts_ns,
				.depth = (int32_t)event->depth,
				.flags = (uint8_t)event->flags,
				.dur_ns = event->dur_ns,
				.self_ns = range_self_ns(event)};

	if (find_origin(tables, event, &row.origin))
		return -1;
	if (event->type == LIBTRACE_COUNTER)
		return add_values(tables, *event, row);
	if (event->type == LIBTRACE_RANGE ? append(tables, TABLE_RANGES, &row)
					  : append(tables, TABLE_MARKS, &row))
		return -1;
	return tables->with_args && has_args(event) ? add_values(tables, *event, row) : 0;
}

const struct libtrace_column *tables_describe(struct tables *all)
{
	static const char *const names[TABLE_COUNT] = {"ranges",  "marks",   "counters", "args",
						       "origins", "strings", "texts"};
	struct libtrace_column *column = all->columns;

	for (int which = 0; which < TABLE_COUNT; which++) {
		const struct batch_table *table = &all->of[which];

#define X(name, type, shown, tables) \
	if ((tables)&1 << which)     \
		*column++ = (struct libtrace_column){names[which], #name, shown, table->name, table->count};
		FIELD_TABLE(X)
#undef X
	}
	return all->columns;
}

void tables_clear(struct tables *tables)
{
	for (int which = 0; which < TABLE_COUNT; which++)
		tables->of[which].count = 0;
	tdestroy(tables->strings, free);
	tables->strings = NULL;
	tables->string_count = 0;
	tables->text_count = 0;
	tables->thread_name = NULL;
}

void tables_free(struct tables *all)
{
	tables_clear(all);
	for (int which = 0; which < TABLE_COUNT; which++) {
#define X(name, type, shown, tables) free(all->of[which].name);
		FIELD_TABLE(X)
#undef X
	}
}
