/* What `tracectl ranks` prints. JSON fields may be added; none may be renamed or removed. */
#include "analysis/questions/ranks/job.h"
#include "analysis/render/escape.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Rising numbers as --rank takes them, such as 0,4-7. Zeroed, it is empty. */
struct rank_list {
	char *text;
	size_t last_span_at;
	uint64_t first; /* of the last span */
	uint64_t last;
};

static void list_add(struct rank_list *list, uint64_t first, uint64_t last)
{
	char *old = list->text;

	if (!old || first != list->last + 1) {
		list->last_span_at = old ? strlen(old) : 0;
		list->first = first;
	}
	list->last = last;
	list->text = text_format(list->first == last ? "%.*s%s%" PRIu64 : "%.*s%s%" PRIu64 "-%" PRIu64,
				 (int)list->last_span_at, old ?: "", list->last_span_at ? "," : "",
				 list->first, last);
	free(old);
}

static void list_add_rank(struct rank_list *list, const struct job_rank *rank)
{
	list_add(list, (uint64_t)rank->number, (uint64_t)rank->number);
}

/* NULL if there are none; the caller frees it. */
static char *missing_ranks(const struct job *job)
{
	struct rank_list list = {0};
	uint64_t next = 0;

	for (size_t i = 0; i <= job->rank_count && !job->some_ranks_only; i++) {
		uint64_t present = i < job->rank_count ? (uint64_t)job->ranks[i].number : job->world_size;

		if (present > next)
			list_add(&list, next, present - 1);
		next = present + 1;
	}
	return list.text;
}

static const char *place_of(const struct job_rank *rank)
{
	return rank->inside ?: rank->process->clean_exit ? "(exited)" : "(in no range)";
}

/* Lists of ranks by where they stopped; empty unless some rank is inside a range. */
static struct dictionary group_by_place(const struct job *job)
{
	struct dictionary places = {.value_size = sizeof(struct rank_list)};
	bool stopped = false;

	for (size_t i = 0; i < job->rank_count; i++)
		stopped |= job->ranks[i].inside != NULL;
	for (size_t i = 0; i < job->rank_count && stopped; i++) {
		const char *place = place_of(&job->ranks[i]);

		list_add_rank(dictionary_get(&places, place, strlen(place)), &job->ranks[i]);
	}
	return places;
}

static void free_places(struct dictionary *places)
{
	for (size_t i = 0; i < places->count; i++)
		free(((struct rank_list *)places->values[i])->text);
	dictionary_free(places);
}

/* NULL unless one host has all the stragglers. */
static const char *blamed_host(const struct job *job)
{
	for (size_t i = 0; i < job->rank_count; i++)
		if (job->ranks[i].blamed && job->verdict != VERDICT_RANKS)
			return job->ranks[i].process->host;
	return NULL;
}

static char *describe_stragglers(const struct job *job)
{
	struct rank_list list = {0};
	char *text;

	for (size_t i = 0; i < job->rank_count; i++)
		if (job->ranks[i].blamed)
			list_add_rank(&list, &job->ranks[i]);
	if (job->verdict == VERDICT_RANK)
		text = text_format("Rank %s, on %s, holds the others up", list.text, blamed_host(job));
	else if (job->verdict == VERDICT_HOST)
		text = text_format("Host %s, with ranks %s, holds the others up", blamed_host(job),
				   list.text);
	else if (job->verdict == VERDICT_RANKS)
		text = text_format("Ranks %s hold the others up", list.text);
	else
		text = text_copy("The straggler moves from rank to rank");
	free(list.text);
	return text;
}

static void write_verdict(const struct job *job, struct page *page)
{
	char *who;

	if (job->verdict == VERDICT_TOO_SHORT) {
		page_sentence(
			page,
			"Too little to compare: it takes 2 ranks that have each finished one range %d times.",
			JOB_ROUNDS_MIN);
		return;
	}
	if (job->verdict == VERDICT_NONE) {
		page_sentence(page, "No rank holds the others up.");
		return;
	}
	who = describe_stragglers(job);
	page_sentence(page, "%s, in '%s'. That cost %s, %.0f%% of %s.", who, job->cause->name,
		      human_time(job->cost_ns).text, 100 * job->cost_ns / job->length_ns,
		      human_time(job->length_ns).text);
	free(who);
}

static void write_places(const struct job *job, struct page *page)
{
	struct dictionary places = group_by_place(job);
	struct table table;

	table_begin(&table, "<ranks,<inside");
	for (size_t i = 0; i < places.count; i++) {
		table_add(&table, ((struct rank_list *)places.values[i])->text);
		table_add(&table, dictionary_key(&places, places.values[i], NULL));
	}
	table_print(&table, page, "Where the ranks were last");
	free_places(&places);
}

static void write_times(const struct job *job, struct page *page)
{
	char *heading =
		text_format("%s rounds, each ended by '%s'", human_count(job->steps).text, job->step->name);
	struct table table;

	table_begin(&table, "rank,<host,pid,work,waiting,late in");
	for (size_t i = 0; i < job->compared_count; i++) {
		const struct job_rank *rank = job->compared[i];
		char share[16];

		snprintf(share, sizeof(share), "%.0f%%",
			 100 * (double)rank->late_rounds / (double)job->rounds);
		table_add_number(&table, rank->number);
		table_add(&table, rank->process->host);
		table_add_number(&table, rank->process->pid);
		table_add(&table, human_time(rank->work_ns).text);
		table_add(&table, human_time(rank->wait_ns).text);
		table_add(&table, share);
	}
	table_print(&table, page, heading);
	free(heading);
}

void job_write_page(const struct job *job, struct page *page)
{
	char *missing = missing_ranks(job);

	write_verdict(job, page);
	if (job->guessed_wait)
		page_sentence(page,
			      "Going by its times, '%s' is where ranks wait. If not, name that with --wait.",
			      job->guessed_wait->name);
	if (job->steps_per_round > 1)
		page_sentence(page,
			      "Rounds are compared %" PRIu64 " at a time, which can hide a moving straggler.",
			      job->steps_per_round);
	if (missing)
		page_sentence(page, "Ranks without a trace: %s.", missing);
	free(missing);
	write_places(job, page);
	if (job->step)
		write_times(job, page);
}

static void put_text_or_null(FILE *out, const char *key, const char *text)
{
	fprintf(out, ",\"%s\":", key);
	if (text)
		put_json_string(out, text);
	else
		fputs("null", out);
}

static void put_phase(FILE *out, const char *key, const struct job_phase *phase)
{
	put_text_or_null(out, key, phase ? phase->name : NULL);
}

static void put_rank(FILE *out, const struct job_rank *rank)
{
	fprintf(out, "\n  {\"rank\":%" PRId64 ",\"pid\":%u", rank->number, rank->process->pid);
	put_text_or_null(out, "host", rank->process->host);
	fprintf(out, ",\"work_ns\":%.0f,\"wait_ns\":%.0f,\"late_rounds\":%zu", rank->work_ns, rank->wait_ns,
		rank->late_rounds);
	put_text_or_null(out, "inside", rank->inside);
	fputc('}', out);
}

void job_write_json(const struct job *job, FILE *out)
{
	static const char *const verdicts[] = {
		[VERDICT_TOO_SHORT] = "too_short", [VERDICT_NONE] = "none", [VERDICT_RANK] = "rank",
		[VERDICT_RANKS] = "ranks",         [VERDICT_HOST] = "host", [VERDICT_MOVING] = "moving"};
	char *missing = missing_ranks(job);

	fprintf(out, "{\"version\":1,\"verdict\":\"%s\",\"stragglers\":[", verdicts[job->verdict]);
	for (size_t i = 0, count = 0; i < job->rank_count; i++)
		if (job->ranks[i].blamed)
			fprintf(out, "%s%" PRId64, count++ ? "," : "", job->ranks[i].number);
	fputc(']', out);
	put_text_or_null(out, "host", blamed_host(job));
	put_phase(out, "phase", job->cause);
	fprintf(out, ",\"cost_ns\":%.0f,\"length_ns\":%.0f,\"rounds\":%zu,\"steps\":%" PRIu64, job->cost_ns,
		job->length_ns, job->rounds, job->steps);
	put_phase(out, "step", job->step);
	put_phase(out, "guessed_wait", job->guessed_wait);
	put_text_or_null(out, "missing", missing);
	free(missing);
	fputs(",\n \"ranks\":[", out);
	for (size_t i = 0; i < job->rank_count; i++) {
		fputs(i ? "," : "", out);
		put_rank(out, &job->ranks[i]);
	}
	fputs("]}\n", out);
}
