#include "analysis/questions/top/live.h"

#include "analysis/reader/control.h"

/* The two lines of the head, and for each table an empty line and its titles. */
enum {
	FIXED_LINES = 6
};

int live_view_make(struct live_view *view, struct libtrace_reader *reader, uint64_t window_ns,
		   enum metric order)
{
	size_t count = libtrace_process_count(reader);
	int64_t first_ns = INT64_MAX;
	int64_t now_ns = INT64_MIN;

	*view = (struct live_view){.reader = reader};
	for (size_t i = 0; i < count; i++) {
		const struct libtrace_process *process = libtrace_process_at(reader, i);
		struct process_state state = control_state(reader, i);

		view->running += process->live;
		view->elsewhere += process->state_unknown;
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
	return summary_gather(&view->summary, reader, order);
}

static void add_head(const struct live_view *view, struct answer *answer)
{
	const struct summary *summary = &view->summary;
	struct short_text elsewhere = short_format(", %zu perhaps running elsewhere", view->elsewhere);

	answer_add(answer, BLOCK_LINE, "Processes: %zu recording, %zu paused, %zu ended%s",
		   view->running - view->paused, view->paused,
		   libtrace_process_count(view->reader) - view->running - view->elsewhere,
		   view->elsewhere ? elsewhere.text : "");
	answer_add(answer, BLOCK_LINE, "Last %s: %s stalls. In all: %s dropped, %s damaged",
		   human_time((double)view->span_ns).text, human_count(summary->stalls.count).text,
		   human_count(summary->losses.dropped).text, human_count(summary->losses.damaged).text);
}

/* How many of `count` rows to show in `lines`, leaving one to say that there are more. */
static size_t rows_shown(size_t count, size_t lines)
{
	return count <= lines ? count : lines - (lines > 1);
}

static void show_table(struct answer *answer, const struct table *table, size_t count, size_t lines)
{
	answer_show(answer, NULL, table);
	if (count > lines && lines > 1)
		answer_add(answer, BLOCK_LINE, "... and %zu more", count - table->row_count);
}

/* Names come last in both tables, so that a narrow terminal cuts them and not the figures. */
static void add_ranges(const struct live_view *view, struct answer *answer, size_t lines)
{
	const struct tally_list *list = &view->summary.ranges;
	struct table *table = table_new(answer, TABLE_PLAIN);

	for (size_t i = 0; i < rows_shown(list->count, lines); i++) {
		const struct tally *tally = list->items[i];
		double rate = 1e9 * (double)metric_of(tally, METRIC_COUNT) / (double)(view->span_ns ?: 1);
		SCOPED char *title = name_title(tally->row.domain, tally->row.name);
		struct short_text category =
			short_format("%s%s", tally->row.category, tally->async_count ? ", async" : "");

		row_begin(table, FOR_PEOPLE);
		row_add(table, "per second", NULL,
			rate >= 100 ? value_count((uint64_t)(rate + 0.5)) : value_numeral("%.3g", rate));
		row_add(table, "p50", NULL, value_duration(metric_of(tally, METRIC_P50)));
		row_add(table, "p99", NULL, value_duration(metric_of(tally, METRIC_P99)));
		row_add(table, "max", NULL, value_duration(metric_of(tally, METRIC_MAX)));
		row_add(table, "category", NULL, value_text(category.text));
		row_add(table, "name", NULL, value_text(title));
	}
	show_table(answer, table, list->count, lines);
	if (!list->count)
		answer_say(answer, "No range ended in this time.");
}

static int oldest_first(const void *left, const void *right)
{
	return ORDER(((const struct open_range *)right)->age_ns, ((const struct open_range *)left)->age_ns);
}

/* Each running thread's innermost range. Returns how many. */
static size_t list_threads(const struct summary *summary, struct open_range *innermost)
{
	size_t count = 0;

	for (size_t i = 0; i < summary->open_listed; i++) {
		const struct open_range *range = &summary->open_ranges[i];
		const struct open_range *last = count ? &innermost[count - 1] : NULL;

		if (range->async || !(range->process->live || range->process->state_unknown))
			continue;
		count += !last || last->process != range->process || last->thread != range->thread;
		innermost[count - 1] = *range;
	}
	SORT(innermost, count, oldest_first);
	return count;
}

static void add_threads(const struct open_range *ranges, size_t count, struct answer *answer, size_t lines)
{
	struct table *table = table_new(answer, TABLE_PLAIN);

	for (const struct open_range *range = ranges; range < ranges + rows_shown(count, lines); range++) {
		SCOPED char *title = name_title(range->domain, range->name);

		row_begin(table, FOR_PEOPLE);
		row_add(table, "pid", NULL, value_integer(range->process->pid));
		row_add(table, "tid", NULL, value_integer(range->tid));
		row_add(table, "open for", NULL, value_duration(range->age_ns));
		row_add(table, "depth", NULL, value_integer(range->depth));
		row_add(table, "thread", NULL, value_text(range->thread_name));
		row_add(table, "open range", NULL, value_text(title));
	}
	show_table(answer, table, count, lines);
}

void live_view_answer(const struct live_view *view, struct answer *answer, size_t lines)
{
	SCOPED struct open_range *innermost = allocate(view->summary.open_listed, sizeof(*innermost));
	size_t threads = list_threads(&view->summary, innermost);
	size_t names = view->summary.ranges.count;
	size_t room = lines > FIXED_LINES + 2 ? lines - FIXED_LINES : 2;
	/* Each table has half of the room, and whatever the other leaves. */
	size_t for_names = room - (threads < room / 2 ? threads : room / 2);

	add_head(view, answer);
	add_ranges(view, answer, for_names);
	add_threads(innermost, threads, answer, room - (names < for_names ? names : for_names));
}
