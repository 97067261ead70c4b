/* The report's ranges by thread, process, rank or call site. */
#include "analysis/questions/report/views.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <stdlib.h>

enum column {
	PID,
	TID,
	RANK,
	THREAD,
	HOST,
	SITE,
	END
};

#define IS_TEXT(column) ((column) >= THREAD)

static const char *const column_names[] = {"pid", "tid", "rank", "thread", "host", "site"};

static const struct {
	const char *name;
	enum column columns[4];
} layouts[] = {[BY_THREAD] = {"thread", {PID, TID, THREAD, END}},
	       [BY_PROCESS] = {"process", {PID, RANK, HOST, END}},
	       [BY_RANK] = {"rank", {RANK, END}},
	       [BY_SITE] = {"site", {SITE, END}}};

static const enum column *columns_of(const struct report *report)
{
	return layouts[report->split->by].columns;
}

/* NULL if it is unknown. A number is written into `number`. */
static const char *cell_of(const struct split_part *part, enum column column, struct short_text *number)
{
	const struct split_place *place = &part->place;
	int64_t rank = place->process ? place->process->rank : place->rank;

	if (part->is_rest)
		return NULL;
	if (column == SITE)
		return *place->site ? place->site : NULL;
	if (!place->process && column != RANK)
		return NULL;
	if (IS_TEXT(column))
		return column == THREAD ? part->thread_name : place->process->host;
	snprintf(number->text, sizeof(number->text), "%" PRId64,
		 column == RANK  ? rank
		 : column == PID ? place->process->pid
				 : place->tid);
	return column == RANK && rank < 0 ? NULL : number->text;
}

static int compare_parts(const void *left, const void *right, void *context)
{
	const struct split_part *a = *(struct split_part *const *)left;
	const struct split_part *b = *(struct split_part *const *)right;
	enum metric order = *(enum metric *)context;
	uint64_t a_value = order == METRICS ? 0 : metric_of(&a->tally, order);
	uint64_t b_value = order == METRICS ? 0 : metric_of(&b->tally, order);

	if (a->is_rest || b->is_rest)
		return a->is_rest - b->is_rest;
	return a_value != b_value ? (a_value > b_value ? -1 : 1) : compare_places(&a->place, &b->place);
}

void report_add_split(struct report *report, enum split_by by)
{
	report->split = allocate(1, sizeof(*report->split));
	split_gather(report->split, by, &report->summary, report->reader);
	for (size_t i = 0; i < report->ranges.count; i++) {
		struct part_list list = split_parts(report->split, report->ranges.items[i]);

		if (list.count)
			qsort_r(list.items, list.count, sizeof(struct split_part *), compare_parts,
				&report->order);
		for (size_t j = 0; j < list.count; j++)
			*APPEND(report->parts.items, report->parts.count) = list.items[j];
	}
}

static void begin_table(struct table *table, const struct report *report)
{
	char titles[128] = "<name,<category,";
	char *end = strchr(titles, '\0');

	for (const enum column *column = columns_of(report); *column != END; column++)
		end = stpcpy(stpcpy(stpcpy(end, IS_TEXT(*column) ? "<" : ""), column_names[*column]), ",");
	stpcpy(end, METRIC_NAMES);
	table_begin(table, titles);
}

void report_write_split_table(const struct report *report, struct page *page)
{
	char *heading = text_format("Ranges by %s", layouts[report->split->by].name);
	struct short_text number;
	struct table table;

	begin_table(&table, report);
	for (size_t i = 0; i < report->parts.count; i++) {
		const struct split_part *part = report->parts.items[i];

		table_add(&table, part->whole->name);
		table_add(&table, part->whole->category);
		for (const enum column *column = columns_of(report); *column != END; column++)
			table_add(&table, cell_of(part, *column, &number) ?: part->is_rest ? "rest" : "-");
		table_add_metrics(&table, &part->tally);
	}
	table_print(&table, page, heading);
	if (report->ranges.left_out)
		page_sentence(page, "... and %zu more names", report->ranges.left_out);
	free(heading);
}

void report_write_split_member(const struct report *report, FILE *out)
{
	struct short_text number;

	fprintf(out, ",\n \"by\":\"%s\",\"split\":[", layouts[report->split->by].name);
	for (size_t i = 0; i < report->parts.count; i++) {
		const struct split_part *part = report->parts.items[i];

		fprintf(out, "%s\n  {\"cat\":\"%s\",\"name\":", i ? "," : "", part->whole->category);
		put_json_string(out, part->whole->name);
		for (const enum column *column = columns_of(report); *column != END; column++) {
			const char *cell = cell_of(part, *column, &number);

			fprintf(out, ",\"%s\":", column_names[*column]);
			if (cell && IS_TEXT(*column))
				put_json_string(out, cell);
			else
				fputs(cell ?: "null", out);
		}
		for (enum metric metric = 0; metric < METRICS; metric++)
			fprintf(out, ",\"%s\":%" PRIu64, metric_field(metric),
				metric_of(&part->tally, metric));
		fputs(part->is_rest ? ",\"rest\":true}" : "}", out);
	}
	fputc(']', out);
}

void report_write_split_csv(const struct report *report, FILE *out)
{
	struct short_text number;

	fputs("cat,name", out);
	for (const enum column *column = columns_of(report); *column != END; column++)
		fprintf(out, ",%s", column_names[*column]);
	put_csv_metrics(out, NULL);
	for (size_t i = 0; i < report->parts.count; i++) {
		const struct split_part *part = report->parts.items[i];

		fprintf(out, "%s,", part->whole->category);
		put_csv_field(out, part->whole->name);
		for (const enum column *column = columns_of(report); *column != END; column++) {
			fputc(',', out);
			put_csv_field(out, cell_of(part, *column, &number) ?: "");
		}
		put_csv_metrics(out, &part->tally);
	}
}
