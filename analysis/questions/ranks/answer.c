/* A job's verdict and figures as an answer. */
#include "analysis/questions/ranks/job.h"

#include <inttypes.h>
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
	SCOPED char *old = list->text;

	if (!old || first != list->last + 1) {
		list->last_span_at = old ? strlen(old) : 0;
		list->first = first;
	}
	list->last = last;
	list->text = text_format(list->first == last ? "%.*s%s%" PRIu64 : "%.*s%s%" PRIu64 "-%" PRIu64,
				 (int)list->last_span_at, old ?: "", list->last_span_at ? "," : "",
				 list->first, last);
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

	for (size_t i = 0; i <= job->set.count && !job->asked.some_ranks_only; i++) {
		uint64_t present = i < job->set.count ? (uint64_t)job->ranks[i].number : job->set.world_size;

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

/* Only if some rank is inside a range. */
static void add_places(const struct job *job, struct answer *answer)
{
	struct dictionary places = {.value_size = sizeof(struct rank_list)};
	struct table *table = table_new(answer, TABLE_PLAIN);
	bool stopped = false;

	for (size_t i = 0; i < job->set.count; i++)
		stopped |= job->ranks[i].inside != NULL;
	for (size_t i = 0; i < job->set.count && stopped; i++) {
		const char *place = place_of(&job->ranks[i]);

		list_add_rank(dictionary_get(&places, place, strlen(place)), &job->ranks[i]);
	}
	for (size_t i = 0; i < places.count; i++) {
		SCOPED char *ranks = ((struct rank_list *)places.values[i])->text;

		row_begin(table, FOR_PEOPLE);
		row_add(table, "ranks", NULL, value_text(ranks));
		row_add(table, "inside", NULL, value_text(dictionary_key(&places, places.values[i], NULL)));
	}
	answer_show(answer, "Where the ranks were last", table);
	dictionary_free(&places);
}

/* NULL unless one host has all the stragglers. */
static const char *blamed_host(const struct job *job)
{
	for (size_t i = 0; i < job->set.count; i++)
		if (job->ranks[i].blamed && job->verdict != VERDICT_RANKS)
			return job->ranks[i].process->host;
	return NULL;
}

static char *describe_stragglers(const struct job *job)
{
	struct rank_list list = {0};
	char *text;

	for (size_t i = 0; i < job->set.count; i++)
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

static void say_verdict(const struct job *job, struct answer *answer)
{
	SCOPED char *who = job->verdict > VERDICT_NONE ? describe_stragglers(job) : NULL;

	if (who)
		answer_say(answer, "%s, in '%s'. That cost %s, %.0f%% of %s.", who, job->cause->row.name,
			   human_time(job->cost_ns).text, 100 * job->cost_ns / job->length_ns,
			   human_time(job->length_ns).text);
	else if (job->verdict == VERDICT_NONE)
		answer_say(answer, "No rank holds the others up.");
	else
		answer_say(
			answer,
			"Too little to compare: it takes 2 ranks that have each finished one range %d times.",
			JOB_ROUNDS_MIN);
	if (job->guessed_wait)
		answer_say(answer,
			   "Going by its times, '%s' is where ranks wait. If not, name that with --wait.",
			   job->guessed_wait->row.name);
	if (job->steps_per_round > 1)
		answer_say(answer,
			   "Rounds are compared %" PRIu64 " at a time, which can hide a moving straggler.",
			   job->steps_per_round);
}

static void add_ranks(const struct job *job, struct answer *answer)
{
	SCOPED char *heading = job->step ? text_format("%s rounds, each ended by '%s'",
						       human_count(job->steps).text, job->step->row.name)
					 : NULL;
	struct table *table = table_new(answer, TABLE_PLAIN);

	for (const struct job_rank *rank = job->ranks; rank < job->ranks + job->set.count; rank++) {
		struct short_text late =
			short_format("%.0f%%", 100 * (double)rank->late_rounds / (double)job->rounds);

		row_begin(table, rank->standing && job->step ? FOR_ALL : FOR_PROGRAMS);
		row_add(table, "rank", "rank", value_integer(rank->number));
		row_add(table, "host", NULL, value_text(rank->process->host));
		row_add(table, "pid", "pid", value_integer(rank->process->pid));
		row_add(table, NULL, "host", value_text(rank->process->host));
		row_add(table, "work", "work_ns", value_mean(rank->work_ns));
		row_add(table, "waiting", "wait_ns", value_mean(rank->wait_ns));
		row_add(table, "late in", "late_rounds", shown_as(late.text, value_count(rank->late_rounds)));
		row_add(table, NULL, "inside", value_text(rank->inside));
	}
	answer_show(answer, heading, table);
	answer_list(answer, "ranks", table);
}

static struct value name_of(const struct job_phase *phase)
{
	return value_text(phase ? phase->row.name : NULL);
}

void job_answer(const struct job *job, struct answer *answer)
{
	static const char *const verdicts[] = {
		[VERDICT_TOO_SHORT] = "too_short", [VERDICT_NONE] = "none", [VERDICT_RANK] = "rank",
		[VERDICT_RANKS] = "ranks",         [VERDICT_HOST] = "host", [VERDICT_MOVING] = "moving"};
	struct table *stragglers = fields_new(answer, TABLE_OF_ARRAYS);
	SCOPED char *missing = missing_ranks(job);

	for (size_t i = 0; i < job->set.count; i++)
		if (job->ranks[i].blamed)
			row_add(stragglers, NULL, NULL, value_integer(job->ranks[i].number));
	answer_verdict(answer, verdicts[job->verdict], STATUS_DONE);
	answer_field(answer, "stragglers", value_fields(stragglers));
	answer_field(answer, "host", value_text(blamed_host(job)));
	answer_field(answer, "phase", name_of(job->cause));
	answer_field(answer, "cost_ns", value_mean(job->cost_ns));
	answer_field(answer, "length_ns", value_mean(job->length_ns));
	answer_field(answer, "rounds", value_count(job->rounds));
	answer_field(answer, "steps", value_count(job->steps));
	answer_field(answer, "step", name_of(job->step));
	answer_field(answer, "guessed_wait", name_of(job->guessed_wait));
	answer_field(answer, "missing", value_text(missing));

	say_verdict(job, answer);
	if (missing)
		answer_say(answer, "Ranks without a trace: %s.", missing);
	add_places(job, answer);
	add_ranks(job, answer);
}
