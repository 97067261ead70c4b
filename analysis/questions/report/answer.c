/* The report for people: text and Markdown. */
#include "analysis/questions/report/views.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <stdlib.h>
#include <string.h>

enum {
	PROCESSES_SHOWN = 8,
	OPEN_RANGES_SHOWN = 200
};

static const char *ending_of(const struct libtrace_process *process)
{
	return process->live ? "running" : process->clean_exit ? "exited" : "killed, _exit or exec";
}

static void write_processes(const struct report *report, struct page *page)
{
	size_t count = libtrace_process_count(report->reader);
	struct table table;

	table_begin(&table, "pid,rank,<host,records,span,<state,<command");
	for (size_t i = 0; i < count && i < PROCESSES_SHOWN; i++) {
		const struct libtrace_process *process = libtrace_process_at(report->reader, i);
		char *command = process_command_line(process);

		table_add_number(&table, process->pid);
		table_add_number(&table, process->rank);
		table_add(&table, process->host);
		table_add(&table, human_count(process->recorded).text);
		table_add(&table, human_time((double)(process->last_ns - process->first_ns)).text);
		table_add(&table, ending_of(process));
		table_add(&table, command);
		free(command);
	}
	table_print(&table, page, "Processes");
	if (count > PROCESSES_SHOWN)
		page_sentence(page, "... and %zu more processes", count - PROCESSES_SHOWN);
}

/* How the command of `tracectl record` ended, if badly. Of several runs it could mean any. */
static void write_failure(const struct libtrace_reader *reader, struct page *page)
{
	const struct libtrace_process *process = libtrace_process_at(reader, 0);

	for (size_t i = 1; i < libtrace_process_count(reader); i++)
		if (libtrace_process_at(reader, i)->run != process->run)
			return;
	if (process->exit_signal)
		page_sentence(page, "The command was killed by signal %d (%s).", process->exit_signal,
			      strsignal(process->exit_signal));
	else if (process->exit_code)
		page_sentence(page, "The command exited with status %d.", process->exit_code);
}

static void write_caveat(const char *sentence, void *page)
{
	page_sentence(page, "%s", sentence);
}

void table_add_metrics(struct table *table, const struct tally *tally)
{
	table_add(table, human_count(metric_of(tally, METRIC_COUNT)).text);
	for (enum metric metric = METRIC_TOTAL; metric < METRICS; metric++)
		table_add(table, human_time((double)metric_of(tally, metric)).text);
}

static void write_tallies(const struct tally_list *list, struct page *page, const char *heading, bool timed)
{
	struct table table;

	table_begin(&table, timed ? "<name,<category," METRIC_NAMES : "<name,<category,count");
	for (size_t i = 0; i < list->count; i++) {
		const struct tally *tally = list->items[i];

		table_add(&table, tally->name);
		table_add(&table, tally->category);
		if (timed)
			table_add_metrics(&table, tally);
		else
			table_add(&table, human_count(tally->count).text);
	}
	table_print(&table, page, heading);
	if (list->left_out)
		page_sentence(page, "... and %zu more", list->left_out);
}

static void write_usage(const struct tally_list *list, struct page *page)
{
	struct table table;

	table_begin(&table, "<name,<category,total,cpu,waiting,page faults,context switches");
	for (size_t i = 0; i < list->count; i++) {
		const struct tally *tally = list->items[i];
		const struct usage *usage = &tally->usage;
		bool timed = usage->recorded[USAGE_CPU];

		if (!timed && !usage->recorded[USAGE_PAGE_FAULTS] && !usage->recorded[USAGE_CONTEXT_SWITCHES])
			continue;
		table_add(&table, tally->name);
		table_add(&table, tally->category);
		table_add(&table, human_time((double)tally->durations.total).text);
		table_add(&table, timed ? human_time((double)usage->totals[USAGE_CPU]).text : "-");
		table_add(&table, timed ? human_time((double)usage->waiting_ns).text : "-");
		for (enum usage_kind kind = USAGE_PAGE_FAULTS; kind < USAGE_KINDS; kind++)
			table_add(&table,
				  usage->recorded[kind] ? human_count(usage->totals[kind]).text : "-");
	}
	table_print(&table, page, "Working and waiting");
}

static void write_counters(const struct tally_list *list, struct page *page)
{
	struct table table;

	table_begin(&table, "<name,<key,samples,min,mean,max");
	for (size_t i = 0; i < list->count; i++) {
		const struct tally *tally = list->items[i];

		table_add(&table, tally->name);
		table_add(&table, tally->key);
		table_add(&table, human_count(tally->count).text);
		table_add(&table, human_value(tally->key, tally->min).text);
		table_add(&table, human_value(tally->key, tally->sum / (double)tally->count).text);
		table_add(&table, human_value(tally->key, tally->max).text);
	}
	table_print(&table, page, "Counters");
}

static void write_open_ranges(const struct summary *summary, struct page *page)
{
	size_t shown = summary->open_listed < OPEN_RANGES_SHOWN ? summary->open_listed : OPEN_RANGES_SHOWN;
	struct table table;

	table_begin(&table, "pid,tid,<thread,depth,<name,open for");
	for (const struct open_range_summary *range = summary->open_ranges;
	     range < summary->open_ranges + shown; range++) {
		table_add_number(&table, range->process->pid);
		table_add_number(&table, range->tid);
		table_add(&table, range->thread_name);
		table_add_number(&table, range->async ? -1 : (int64_t)range->depth);
		table_add(&table, range->name);
		table_add(&table, human_time((double)range->age_ns).text);
	}
	table_print(&table, page, "Open ranges: where each thread was last");
	if (summary->open > shown)
		page_sentence(page, "... and %s more", human_count(summary->open - shown).text);
}

static bool has_records(const struct libtrace_reader *reader)
{
	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		if (libtrace_process_at(reader, i)->recorded)
			return true;
	return false;
}

void report_write_page(const struct report *report, struct page *page)
{
	write_processes(report, page);
	write_failure(report->reader, page);
	if (!page->html) /* which has them at its top */
		report_each_caveat(report, write_caveat, page);
	report_write_snapshot_table(report, page);
	if (report->split)
		report_write_split_table(report, page);
	else if (!report->tree)
		write_tallies(&report->ranges, page, "Ranges", true);
	if (report->tree)
		report_write_tree_table(report, page);
	report_write_histogram_tables(report, page);
	write_usage(&report->ranges, page);
	report_write_graph_tables(report, page);
	write_tallies(&report->marks, page, "Marks", false);
	write_counters(&report->counters, page);
	if (report->summary.open)
		write_open_ranges(&report->summary, page);
	else if (!report->summary.tallies.count)
		page_sentence(page,
			      has_records(report->reader) ? "No events match." : "Nothing was recorded.");
}
