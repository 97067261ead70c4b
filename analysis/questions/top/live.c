#include "analysis/questions/top/live.h"

#include "analysis/reader/control.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <stdlib.h>

/* The two lines of the head, and for each table an empty line and its titles. */
enum {
	FIXED_LINES = 6
};

void live_view_make(struct live_view *view, struct libtrace_reader *reader, uint64_t window_ns,
		    enum metric order)
{
	size_t count = libtrace_process_count(reader);
	int64_t first_ns = INT64_MAX;
	int64_t now_ns = INT64_MIN;

	*view = (struct live_view){0};
	for (size_t i = 0; i < count; i++) {
		const struct libtrace_process *process = libtrace_process_at(reader, i);
		struct process_state state = control_state(reader, i);

		view->running += process->live;
		view->paused += state.paused;
		if (state.now_ns + process->timeline_offset_ns > now_ns)
			now_ns = state.now_ns + process->timeline_offset_ns;
		if (process->first_ns + process->timeline_offset_ns < first_ns)
			first_ns = process->first_ns + process->timeline_offset_ns;
	}
	view->span_ns = (uint64_t)(now_ns - first_ns) < window_ns ? now_ns - first_ns : (int64_t)window_ns;
	for (size_t i = 0; i < count; i++) {
		int64_t own_now_ns = now_ns - libtrace_process_at(reader, i)->timeline_offset_ns;

		control_watch(reader, i, own_now_ns - view->span_ns, own_now_ns);
	}
	report_make(&view->report, reader, order, SIZE_MAX);
}

static void write_head(const struct live_view *view, FILE *out)
{
	const struct report *report = &view->report;

	fprintf(out, "Processes: %zu recording, %zu paused, %zu ended\n", view->running - view->paused,
		view->paused, libtrace_process_count(report->reader) - view->running);
	fprintf(out, "Last %s: %s stalls. In all: %s dropped, %s damaged\n",
		human_time((double)view->span_ns).text, human_count(report->summary.stalls.count).text,
		human_count(report->losses.dropped).text, human_count(report->losses.damaged).text);
}

static struct short_text rate_of(uint64_t count, int64_t span_ns)
{
	double rate = 1e9 * (double)count / (double)(span_ns ?: 1);
	struct short_text out;

	if (rate >= 100)
		return human_count((uint64_t)(rate + 0.5));
	snprintf(out.text, sizeof(out.text), "%.3g", rate);
	return out;
}

/* How many of `count` rows to show in `lines`, leaving one to say that there are more. */
static size_t rows_shown(size_t count, size_t lines)
{
	return count <= lines ? count : lines - (lines > 1);
}

static void finish_table(struct table *table, struct page *page, size_t count, size_t lines)
{
	table_print(table, page, NULL);
	if (count > lines && lines > 1)
		fprintf(page->out, "... and %zu more\n", count - rows_shown(count, lines));
}

/* Names come last in both tables, so that a narrow terminal cuts them and not the figures. */
static void write_ranges(const struct live_view *view, struct page *page, size_t lines)
{
	const struct tally_list *list = &view->report.ranges;
	struct table table;

	table_begin(&table, "per second,p50,p99,max,<category,<name");
	for (size_t i = 0; i < rows_shown(list->count, lines); i++) {
		const struct tally *tally = list->items[i];

		table_add(&table, rate_of(metric_of(tally, METRIC_COUNT), view->span_ns).text);
		table_add(&table, human_time((double)metric_of(tally, METRIC_P50)).text);
		table_add(&table, human_time((double)metric_of(tally, METRIC_P99)).text);
		table_add(&table, human_time((double)metric_of(tally, METRIC_MAX)).text);
		table_add(&table, tally->category);
		table_add(&table, tally->name);
	}
	finish_table(&table, page, list->count, lines);
	if (!list->count)
		page_sentence(page, "No range ended in this time.");
}

struct thread_row {
	const struct open_range_summary *range;
};

static int compare_ages(const void *left, const void *right)
{
	int64_t a = ((const struct thread_row *)left)->range->age_ns;
	int64_t b = ((const struct thread_row *)right)->range->age_ns;

	return (a < b) - (a > b);
}

/* Each running thread's innermost range, oldest first. */
static struct thread_row *list_threads(const struct summary *summary, size_t *count)
{
	struct thread_row *rows = allocate(summary->open_listed + 1, sizeof(*rows));

	*count = 0;
	for (size_t i = 0; i < summary->open_listed; i++) {
		const struct open_range_summary *range = &summary->open_ranges[i];
		const struct open_range_summary *last = *count ? rows[*count - 1].range : NULL;

		if (range->async || !range->process->live)
			continue;
		*count += !last || last->process != range->process || last->thread != range->thread;
		rows[*count - 1].range = range;
	}
	qsort(rows, *count, sizeof(*rows), compare_ages);
	return rows;
}

static void write_threads(const struct thread_row *rows, size_t count, struct page *page, size_t lines)
{
	struct table table;

	table_begin(&table, "pid,tid,open for,depth,<thread,<open range");
	for (size_t i = 0; i < rows_shown(count, lines); i++) {
		const struct open_range_summary *range = rows[i].range;

		table_add_number(&table, range->process->pid);
		table_add_number(&table, range->tid);
		table_add(&table, human_time((double)range->age_ns).text);
		table_add_number(&table, range->depth);
		table_add(&table, range->thread_name);
		table_add(&table, range->name);
	}
	finish_table(&table, page, count, lines);
}

void live_view_write(const struct live_view *view, FILE *out, size_t lines)
{
	struct page page = {.out = out, .started = true};
	size_t names = view->report.ranges.count;
	size_t room = lines > FIXED_LINES + 2 ? lines - FIXED_LINES : 2;
	size_t threads;
	struct thread_row *rows = list_threads(&view->report.summary, &threads);
	/* Each table has half of the room, and whatever the other leaves. */
	size_t for_names = room - (threads < room / 2 ? threads : room / 2);

	write_head(view, out);
	write_ranges(view, &page, for_names);
	write_threads(rows, threads, &page, room - (names < for_names ? names : for_names));
	free(rows);
}
