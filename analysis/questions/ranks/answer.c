/* A job's verdict and figures as an answer. */
#include "analysis/questions/ranks/delays.h"
#include "analysis/questions/ranks/impasse.h"

#include <inttypes.h>
#include <string.h>

enum {
	OPEN_RANGES_SHOWN = 8,
	GROUPS_SAID = 3
};

static char *title_of(const struct job_phase *phase)
{
	return name_title(phase->row.domain, phase->row.name);
}

/* Its open ranges, outermost first; NULL if it has none. Programs get the names without their domains. */
static char *path_of(const struct job_rank *rank, enum audience audience)
{
	/* A call of MPI has a table of its own, so it is named here only if no range is around it. */
	bool skips_call = rank->open_count > 1 && may_wait_in_mpi(rank->open[0]->kind);
	const struct job_range *const *open = rank->open_count ? rank->open + skips_call : NULL;
	size_t count = rank->open_count - skips_call;
	struct text_stream path;

	if (!open)
		return NULL;
	fputs(count > OPEN_RANGES_SHOWN ? "... > " : "", text_stream_open(&path));
	for (size_t i = count < OPEN_RANGES_SHOWN ? count : OPEN_RANGES_SHOWN; i--;) {
		SCOPED char *title =
			name_title(audience == FOR_PEOPLE ? open[i]->domain : NULL, open[i]->name);

		fprintf(path.out, i ? "%s > " : "%s", title);
	}
	return text_stream_close(&path);
}

static char *place_of(const struct job_rank *rank)
{
	return path_of(rank, FOR_PEOPLE) ?: text_copy(job_rank_exited(rank) ? "(exited)" : "(in no range)");
}

/* The ranks, by what `describe` says of them. It may leave one out with NULL. */
static struct dictionary group_ranks(const struct job *job, char *(*describe)(const struct job_rank *rank))
{
	struct dictionary groups = {.value_size = sizeof(struct rank_spans)};

	for (size_t i = 0; i < job->set.count; i++) {
		SCOPED char *text = describe(&job->ranks[i]);

		if (text)
			job_list_rank(dictionary_get(&groups, text, strlen(text)), &job->ranks[i]);
	}
	return groups;
}

static void groups_free(struct dictionary *groups)
{
	for (size_t i = 0; i < groups->count; i++)
		free(((struct rank_spans *)groups->values[i])->text);
	dictionary_free(groups);
}

/* Only if some rank is inside a range. */
static void add_places(const struct job *job, struct answer *answer)
{
	struct dictionary places = group_ranks(job, place_of);
	struct table *table = table_new(answer, TABLE_PLAIN);
	bool stopped = false;

	for (size_t i = 0; i < job->set.count; i++)
		stopped |= job->ranks[i].open_count > 0;
	for (size_t i = 0; i < places.count && stopped; i++) {
		row_begin(table, FOR_PEOPLE);
		row_add(table, "ranks", NULL, value_text(((struct rank_spans *)places.values[i])->text));
		row_add(table, "inside", NULL, value_text(dictionary_key(&places, places.values[i], NULL)));
	}
	answer_show(answer, "Where the ranks were last", table);
	groups_free(&places);
}

static char *wait_of(const struct job_rank *rank)
{
	SCOPED char *title = rank->waits_in ? name_title(rank->waits_in->domain, rank->waits_in->name) : NULL;

	return title ? text_format("in '%s'", title) : NULL;
}

static char *whereabouts_of(const struct job_rank *rank)
{
	SCOPED char *path = path_of(rank, FOR_PEOPLE);

	if (rank->waits_in)
		return NULL;
	if (!path)
		return text_copy(job_rank_exited(rank) ? "gone, after an exit"
				 : rank->died_first    ? "gone, without an exit"
						       : "in no range");
	return text_format(rank->died_first ? "gone, after dying in '%s'"
			   : rank->awaited  ? "elsewhere, in '%s'"
					    : "in '%s'",
			   path);
}

/* `verbs` go with one rank, and with several. */
static void put_groups(FILE *out, struct dictionary groups, const char *const verbs[2])
{
	for (size_t i = 0; i < groups.count && i < GROUPS_SAID; i++) {
		const struct rank_spans *ranks = groups.values[i];

		fprintf(out, " %s %s %s %s.", ranks->count > 1 ? "Ranks" : "Rank", ranks->text,
			verbs[ranks->count > 1], dictionary_key(&groups, ranks, NULL));
	}
	groups_free(&groups);
}

static void say_hang(const struct job *job, struct answer *answer)
{
	struct text_stream who;
	SCOPED char *text = NULL;
	bool live = false;

	for (size_t i = 0; i < job->compared_count; i++)
		live |= job_rank_lives(job->compared[i]);
	put_groups(text_stream_open(&who), group_ranks(job, wait_of), (const char *[]){"waits", "wait"});
	put_groups(who.out, group_ranks(job, whereabouts_of), (const char *[]){"is", "are"});
	text = text_stream_close(&who);
	answer_say(answer,
		   !job->hung ? "The job has stood still for %s, which may be a long phase.%s"
		   : live     ? "The job hangs: it has stood still for %s.%s"
			      : "The job hung: it had stood still for %s when it ended.%s",
		   human_time(job->still_ns).text, text);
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
	struct rank_spans list = {0};
	char *text;

	for (size_t i = 0; i < job->set.count; i++)
		if (job->ranks[i].blamed)
			job_list_rank(&list, &job->ranks[i]);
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

/* The titles of the guessed waits, quoted. */
static char *guesses_of(const struct job *job)
{
	char *text = NULL;

	for (size_t i = 0; i < job->column_count; i++) {
		SCOPED char *title = title_of(job->columns[i]);
		SCOPED char *before = NULL;

		if (job->columns[i]->role != ROLE_GUESSED_WAIT)
			continue;
		before = text;
		text = text_format("%s%s'%s'", before ?: "", before ? " and " : "", title);
	}
	return text;
}

/* Whether the calls around the slow code are all that is known of it. */
static bool is_nameless(const struct job *job)
{
	return job->slow_code[0] && job->cause == job->phases.all.values[PHASE_BETWEEN];
}

static char *cause_of(const struct job *job, enum audience audience)
{
	if (is_nameless(job))
		return text_format("between %s and %s", job->slow_code[0]->name, job->slow_code[1]->name);
	if (!job->cause)
		return NULL;
	return audience == FOR_PEOPLE ? title_of(job->cause) : text_copy(job->cause->row.name);
}

static void add_slow_code(const struct job *job, struct answer *answer)
{
	const struct job_call *const *calls = job->slow_code;
	struct table *fields = fields_new(answer, TABLE_PLAIN);

	row_add(fields, NULL, "after", value_text(calls[0]->name));
	row_add(fields, NULL, "after_site", value_text(calls[0]->site));
	row_add(fields, NULL, "before", value_text(calls[1]->name));
	row_add(fields, NULL, "before_site", value_text(calls[1]->site));
	answer_field(answer, "slow_code", value_fields(fields));
	if (calls[0]->site && calls[1]->site)
		answer_say(answer, "The slow code runs after %s at %s, and before %s at %s.", calls[0]->name,
			   calls[0]->site, calls[1]->name, calls[1]->site);
}

static void say_rounds(const struct job *job, const char *doubt, struct answer *answer)
{
	SCOPED char *who = job->verdict > VERDICT_NONE ? describe_stragglers(job) : NULL;
	SCOPED char *cause = cause_of(job, FOR_PEOPLE);

	if (who)
		answer_say(answer,
			   is_nameless(job) ? "%s%s, in the code %s. That cost %s, %.0f%% of %s."
					    : "%s%s, in '%s'. That cost %s, %.0f%% of %s.",
			   job->hung ? "In the rounds before: " : "", who, cause,
			   human_time(job->cost_ns).text, 100 * job->cost_ns / job->length_ns,
			   human_time(job->length_ns).text);
	else if (job->hung)
		return;
	else if (doubt)
		answer_say(answer, "Cannot tell whether a rank holds the others up: %s.", doubt);
	else if (job->verdict == VERDICT_NONE)
		answer_say(answer, "No rank holds the others up%s.",
			   job->has_cuts ? " in the rounds that were recorded"
			   : job->hiccup ? " round after round"
					 : "");
	else
		answer_say(
			answer,
			job->calls_mpi
				? "Too little to compare: it takes 2 ranks, and a call or range that recurs for %d rounds."
				: "Too little to compare: it takes 2 ranks that have each finished one range %d times.",
			JOB_ROUNDS_MIN);
}

static void say_verdict(const struct job *job, const char *doubt, struct answer *answer)
{
	SCOPED char *guesses = guesses_of(job);

	if (job->hung)
		say_hang(job, answer);
	if (job->hung && job->calls_mpi)
		impasse_answer(job, answer);
	say_rounds(job, doubt, answer);
	if (job->slow_code[0])
		add_slow_code(job, answer);
	if (job->busy)
		say_hang(job, answer);
	if (job->still_ns > 0 && !job->hung && job->calls_mpi)
		impasse_answer(job, answer);
	if (guesses)
		answer_say(answer,
			   "Going by the times, ranks wait in %s. If not, name the waits with --wait.",
			   guesses);
	if (job->steps_per_round > 1)
		answer_say(answer,
			   "Rounds are compared %" PRIu64 " at a time, which can hide a moving straggler.",
			   job->steps_per_round);
}

static void add_ranks(const struct job *job, struct answer *answer)
{
	SCOPED char *step = job->step && !job_is_one_round(job) ? title_of(job->step) : NULL;
	SCOPED char *heading = NULL;
	struct table *table = table_new(answer, TABLE_PLAIN);
	uint64_t steps = 0;

	for (size_t i = 0; i < job->rounds.count; i++)
		steps += job_steps_in(job, i);
	heading = job_is_one_round(job)
			  ? text_copy("From MPI_Init to MPI_Finalize")
			  : text_format("%s rounds, each ended by '%s'", human_count(steps).text, step ?: "");
	for (const struct job_rank *rank = job->ranks; rank < job->ranks + job->set.count; rank++) {
		struct short_text late =
			short_format("%.0f%%", 100 * (double)rank->late_rounds / (double)job->rounds.count);
		SCOPED char *inside = path_of(rank, FOR_PROGRAMS);

		row_begin(table, rank->standing && job->rounds.count ? FOR_ALL : FOR_PROGRAMS);
		row_add(table, "rank", "rank", value_integer(rank->number));
		row_add(table, "host", NULL, value_text(rank->process->host));
		row_add(table, "pid", "pid", value_integer(rank->process->pid));
		row_add(table, NULL, "host", value_text(rank->process->host));
		row_add(table, "work", "work_ns", value_mean(rank->work_ns));
		row_add(table, "waiting", "wait_ns", value_mean(rank->wait_ns));
		row_add(table, "late in", "late_rounds", shown_as(late.text, value_count(rank->late_rounds)));
		if (job->calls_mpi && job->delays->ends)
			row_add(table, "made others wait", "caused_ns",
				value_mean(delays_of(job, rank)->caused_ns));
		row_add(table, NULL, "inside", value_text(inside));
		row_add_optional(table, "waits_in",
				 value_text(job->hung && rank->waits_in ? rank->waits_in->name : NULL));
	}
	answer_show(answer, heading, table);
	answer_list(answer, "ranks", table);
}

static struct value name_of(const struct job_phase *phase)
{
	return value_text(phase ? phase->row.name : NULL);
}

/* If the job hangs, it is held up by the ranks that the others wait for. */
static void add_blame(const struct job *job, struct answer *answer)
{
	struct table *stragglers = fields_new(answer, TABLE_OF_ARRAYS);
	const struct job_range *place = NULL;
	SCOPED char *cause = cause_of(job, FOR_PROGRAMS);

	for (const struct job_rank *rank = job->ranks; rank < job->ranks + job->set.count; rank++) {
		if (job->hung ? rank->awaited : rank->blamed)
			row_add(stragglers, NULL, NULL, value_integer(rank->number));
		if (rank->awaited && rank->open_count && !place)
			place = rank->open[0];
	}
	answer_field(answer, "stragglers", value_fields(stragglers));
	answer_field(answer, "host", value_text(job->hung ? NULL : blamed_host(job)));
	answer_field(answer, "phase", job->hung ? value_text(place ? place->name : NULL) : value_text(cause));
	answer_field(answer, "cost_ns", value_mean(job->hung ? job->still_ns : job->cost_ns));
}

static void add_waits(const struct job *job, struct answer *answer)
{
	struct table *waits = fields_new(answer, TABLE_OF_ARRAYS);

	for (size_t i = 0; i < job->column_count; i++) {
		SCOPED char *title = title_of(job->columns[i]);

		if (job->columns[i]->role != ROLE_WORK && job->columns[i]->most_self_ns > 0)
			row_add(waits, NULL, NULL, value_text(title));
	}
	answer_field(answer, "waits", value_fields(waits));
}

void job_answer(const struct job *job, struct answer *answer)
{
	static const char *const verdicts[] = {
		[VERDICT_TOO_SHORT] = "too_short", [VERDICT_UNKNOWN] = "unknown", [VERDICT_NONE] = "none",
		[VERDICT_RANK] = "rank",           [VERDICT_RANKS] = "ranks",     [VERDICT_HOST] = "host",
		[VERDICT_MOVING] = "moving"};
	SCOPED char *doubt = job->hung ? NULL : job_doubt_text(job);
	SCOPED char *caveat = job_caveat_text(job);

	answer_verdict(answer, job->hung ? "hung" : verdicts[job->verdict], STATUS_DONE);
	add_blame(job, answer);
	answer_field(answer, "length_ns", value_mean(job->length_ns));
	answer_field(answer, "rounds", value_count(job->rounds.count));
	answer_field(answer, "steps", value_count(job->step ? job->step->fewest : 0));
	answer_field(answer, "step", name_of(job->step));
	answer_field(answer, "guessed_wait", name_of(job->guessed_wait));
	answer_field(answer, "missing", value_text(job->missing.text));
	add_waits(job, answer);
	row_add_optional(answer->fields, "phase_domain",
			 value_text(!job->hung && job->cause && *job->cause->row.domain
					    ? job->cause->row.domain
					    : NULL));
	row_add_optional(answer->fields, "step_site", value_text(job->beat_site));
	row_add_optional(answer->fields, "doubt", value_text(doubt));
	row_add_optional(answer->fields, "caveat", value_text(caveat));

	say_verdict(job, doubt, answer);
	if (caveat)
		answer_say(answer, "Note that %s.", caveat);
	if (job->missing.text)
		answer_say(answer, "Ranks without a trace: %s.", job->missing.text);
	if (job->clocks)
		answer_say(answer, "%s", job->clocks);
	add_places(job, answer);
	if (job->calls_mpi)
		victims_answer(job, answer);
	add_ranks(job, answer);
	if (job->calls_mpi)
		delays_answer(job, answer);
}
