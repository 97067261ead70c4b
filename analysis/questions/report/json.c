/* The report as JSON. Fields may be added; none may be renamed or removed. */
#include "analysis/questions/report/views.h"
#include "analysis/render/escape.h"
#include "analysis/util/units.h"

#include <inttypes.h>

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

static void begin_item(FILE *out, size_t index, const char *first_key, const char *text)
{
	fprintf(out, "%s\n  {\"%s\":", index ? "," : "", first_key);
	put_json_string(out, text);
}

static void put_text_field(FILE *out, const char *key, const char *text)
{
	fprintf(out, ",\"%s\":", key);
	put_json_string(out, text);
}

static void put_number_field(FILE *out, const char *key, double value)
{
	fprintf(out, ",\"%s\":", key);
	put_json_number(out, value);
}

static void put_optional_field(FILE *out, const char *key, bool known, int64_t value)
{
	fprintf(out, known ? ",\"%s\":%" PRId64 : ",\"%s\":null", key, value);
}

static void write_process(FILE *out, const struct libtrace_process *process)
{
	begin_item(out, process->index, "host", process->host);
	fprintf(out, ",\"pid\":%u,\"parent\":%u", process->pid, process->parent_pid);
	put_optional_field(out, "rank", process->rank >= 0, process->rank);
	fputs(",\"command\":[", out);
	for (const char *const *word = process->command; *word; word++) {
		fputs(word == process->command ? "" : ",", out);
		put_json_string(out, *word);
	}
	fprintf(out, "],\"clean_exit\":%s,\"live\":%s,\"run\":%zu", boolean(process->clean_exit),
		boolean(process->live), process->run);
	put_text_field(out, "run_id", process->run_id);
	put_optional_field(out, "exit_code", process->has_status && !process->exit_signal,
			   process->exit_code);
	put_optional_field(out, "exit_signal", process->exit_signal, process->exit_signal);
	fprintf(out, ",\"recorded\":%" PRIu64 ",\"dropped\":%" PRIu64, process->recorded, process->dropped);
	put_text_field(out, "path", process->path);
	fputc('}', out);
}

static void put_usage_fields(FILE *out, const struct usage *usage)
{
	for (enum usage_kind kind = 0; kind < USAGE_KINDS; kind++)
		if (usage->recorded[kind])
			fprintf(out, ",\"%s\":%" PRIu64, usage_key(kind), usage->totals[kind]);
	if (usage->recorded[USAGE_CPU])
		fprintf(out, ",\"waiting_ns\":%" PRIu64, usage->waiting_ns);
}

static void write_tallies(FILE *out, const char *key, const struct tally_list *list)
{
	fprintf(out, ",\n \"%s\":[", key);
	for (size_t i = 0; i < list->count; i++) {
		const struct tally *tally = list->items[i];

		begin_item(out, i, "cat", tally->category);
		put_text_field(out, "name", tally->name);
		for (enum metric metric = 0; metric < (tally->type == LIBTRACE_RANGE ? METRICS : 1); metric++)
			fprintf(out, ",\"%s\":%" PRIu64, metric_field(metric), metric_of(tally, metric));
		put_usage_fields(out, &tally->usage);
		if (tally->type == LIBTRACE_COUNTER) {
			put_text_field(out, "key", tally->key);
			put_number_field(out, "min", tally->min);
			put_number_field(out, "mean", tally->sum / (double)tally->count);
			put_number_field(out, "max", tally->max);
		}
		fputc('}', out);
	}
	fputc(']', out);
}

static void write_open_ranges(FILE *out, const struct summary *summary)
{
	fputs(",\n \"open_ranges\":[", out);
	for (size_t i = 0; i < summary->open_listed; i++) {
		const struct open_range_summary *range = &summary->open_ranges[i];

		begin_item(out, i, "cat", range->category);
		put_text_field(out, "name", range->name);
		put_text_field(out, "thread", range->thread_name);
		fprintf(out, ",\"pid\":%u,\"tid\":%u,\"depth\":%u,\"async\":%s,\"dur_ns\":%" PRId64 "}",
			range->process->pid, range->tid, range->depth, boolean(range->async), range->age_ns);
	}
	fputc(']', out);
}

void report_write_json(const struct report *report, FILE *out)
{
	const struct summary *summary = &report->summary;
	size_t processes = libtrace_process_count(report->reader);
	uint64_t recorded = 0;

	for (size_t i = 0; i < processes; i++)
		recorded += libtrace_process_at(report->reader, i)->recorded;
	fprintf(out,
		"{\"version\":1,\"dropped\":%" PRIu64 ",\"unmatched\":%" PRIu64 ",\"open\":%" PRIu64
		",\"damaged\":%" PRIu64,
		report->losses.dropped, report->losses.unmatched, summary->open, report->losses.damaged);
	fprintf(out, ",\"recorded\":%" PRIu64 ",\"cut\":%" PRIu64 ",\"missing_rings\":%" PRIu64, recorded,
		summary->cut, report->losses.missing_rings);
	fprintf(out, ",\"stalls\":%" PRIu64 ",\"stall_ns\":%" PRIu64 ",\"runs\":%zu,\"digits_folded\":%s",
		summary->stalls.count, summary->stalls.total, libtrace_run_count(report->reader),
		boolean(summary->digits_folded));
	fputs(",\n \"processes\":[", out);
	for (size_t i = 0; i < processes; i++)
		write_process(out, libtrace_process_at(report->reader, i));
	fputc(']', out);
	write_tallies(out, "ranges", &report->ranges);
	write_tallies(out, "marks", &report->marks);
	write_tallies(out, "counters", &report->counters);
	if (report->tree)
		report_write_tree_member(report, out);
	if (report->split)
		report_write_split_member(report, out);
	if (report->histograms.count)
		report_write_histogram_member(report, out);
	report_write_graph_members(report, out);
	report_write_snapshot_member(report, out);
	write_open_ranges(out, summary);
	fputs("}\n", out);
}
