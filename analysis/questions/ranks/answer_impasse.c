/* Who waits for whom in a job that hangs. */
#include "analysis/questions/ranks/delays.h"
#include "analysis/questions/ranks/impasse.h"

#include <inttypes.h>
#include <string.h>

enum {
	RANKS_SAID = 4,
	NEEDS_SAID = 3,
	ROWS_SHOWN = 20
};

static struct short_text communicator_name(uint64_t scope)
{
	return scope > 1 ? short_format("communicator %" PRIu64, scope)
			 : short_format(scope ? "MPI_COMM_SELF" : "MPI_COMM_WORLD");
}

static struct short_text tag_name(int32_t tag)
{
	return tag == LIBTRACE_ANY ? short_format("any tag") : short_format("tag %" PRId32, tag);
}

static char *partners_of(const struct job *job, const struct need *need)
{
	struct rank_spans list = {0};
	SCOPED char *text = NULL;

	if (!need->party)
		return text_format("rank %" PRId32, need->peer);
	if (need->kind == NEED_MESSAGE)
		return text_copy("any rank");
	for (size_t i = 0; i < job->set.count; i++)
		if (need->party->absent[i])
			job_list_rank(&list, &job->ranks[i]);
	text = list.text;
	return text ? text_format("rank%s %s", list.count > 1 ? "s" : "", text)
		    : text_copy("a member that was not recorded");
}

/* What the partner did instead, as a clause; NULL if nothing is known. */
static char *mistake_of(const struct job *job, const struct need *need)
{
	const struct loose_end *other = &need->other;
	const struct party *party = need->party;

	if (need->kind == NEED_MEMBERS && party->dissenter)
		return text_format("rank %" PRId64 " entered %s instead", party->dissenter->number,
				   party->instead);
	if (!party && !job_rank_numbered(job, need->peer))
		return text_format("the trace of rank %" PRId32 " is not here", need->peer);
	if (!need->has_other)
		return NULL;
	return text_format(need->kind == NEED_TAKER ? "rank %" PRId32 " receives %s%s%s"
						    : "rank %" PRId32 " sent %s%s%s, which was not received",
			   need->kind == NEED_TAKER ? need->peer : other->sender, tag_name(other->tag).text,
			   other->scope == need->scope ? "" : " on ",
			   other->scope == need->scope ? "" : communicator_name(other->scope).text);
}

static void put_wait(FILE *out, const struct job *job, const struct job_rank *rank, const struct need *need)
{
	SCOPED char *partners = partners_of(job, need);
	SCOPED char *mistake = mistake_of(job, need);

	fprintf(out, " Rank %" PRId64 " waits in %s for %s", rank->number, impasse_of(job, rank)->call->name,
		partners);
	if (need->kind == NEED_MEMBERS)
		fputs(" to join it", out);
	else
		fprintf(out, need->kind == NEED_TAKER ? " to receive %s" : " to send %s",
			tag_name(need->tag).text);
	fprintf(out, " on %s%s%s.", communicator_name(need->scope).text, mistake ? "; " : "", mistake ?: "");
}

static const struct need *need_for(const struct job *job, const struct job_rank *rank,
				   const struct job_rank *partner)
{
	const struct rank_impasse *own = impasse_of(job, rank);

	for (const struct need *need = own->needs; need < own->needs + own->need_count; need++)
		if (need->party ? need->party->absent[partner - job->ranks] : need->peer == partner->number)
			return need;
	return NULL;
}

static void add_cycle(const struct job *job, struct answer *answer)
{
	const struct job_rank *first = job->impasse->cycle;
	const struct job_rank *rank = first;
	struct table *cycle = fields_new(answer, TABLE_OF_ARRAYS);
	struct text_stream waits;
	struct text_stream order;
	SCOPED char *waits_text = NULL;
	SCOPED char *order_text = NULL;

	text_stream_open(&waits);
	text_stream_open(&order);
	for (size_t i = 0; rank && (!i || rank != first); i++, rank = impasse_of(job, rank)->next) {
		row_add(cycle, NULL, NULL, value_integer(rank->number));
		if (i < RANKS_SAID)
			put_wait(waits.out, job, rank, need_for(job, rank, impasse_of(job, rank)->next));
		if (i < ROWS_SHOWN)
			fprintf(order.out, "%" PRId64 " -> ", rank->number);
		fputs(i == ROWS_SHOWN ? "... -> " : "", order.out);
	}
	waits_text = text_stream_close(&waits);
	order_text = text_stream_close(&order);
	answer_field(answer, "cycle", value_fields(cycle));
	if (first)
		answer_say(answer, "A deadlock, in the cycle %s%" PRId64 ".%s", order_text, first->number,
			   waits_text);
}

enum partner_state {
	PARTNER_FINALIZING,
	PARTNER_EXITED,
	PARTNER_DIED,
	PARTNER_ELSEWHERE
};

static enum partner_state state_of(const struct job_rank *rank)
{
	if (job_rank_exited(rank))
		return PARTNER_EXITED;
	return rank->died_first ? PARTNER_DIED : rank->is_finalizing ? PARTNER_FINALIZING : PARTNER_ELSEWHERE;
}

static void say_partner(const struct job *job, const struct job_rank *partner, struct answer *answer)
{
	static const char *const states[] = {"has gone on to MPI_Finalize", "has exited", "has died",
					     "is outside MPI, at work or stuck"};
	struct text_stream wait;
	SCOPED char *text = NULL;

	text_stream_open(&wait);
	for (const struct job_rank *rank = job->ranks; rank < job->ranks + job->set.count; rank++)
		if (need_for(job, rank, partner)) {
			put_wait(wait.out, job, rank, need_for(job, rank, partner));
			break;
		}
	text = text_stream_close(&wait);
	answer_say(answer, "The missing partner is rank %" PRId64 ", which %s.%s", partner->number,
		   states[state_of(partner)], text);
}

static void add_partners(const struct job *job, struct answer *answer)
{
	static const char *const states[] = {"finalizing", "exited", "died", "elsewhere"};
	struct table *table = table_new(answer, TABLE_ON_ONE_LINE);

	for (const struct job_rank *rank = job->ranks; rank < job->ranks + job->set.count; rank++) {
		if (!impasse_of(job, rank)->is_needed || (rank->waits_in && !rank->died_first))
			continue;
		if (table->row_count < NEEDS_SAID)
			say_partner(job, rank, answer);
		row_begin(table, FOR_PROGRAMS);
		row_add(table, NULL, "rank", value_integer(rank->number));
		row_add(table, NULL, "state", value_text(states[state_of(rank)]));
	}
	answer_list(answer, "missing_partners", table);
}

/* The members of one collective share a list. */
static struct value partner_list(const struct job *job, const struct need *need, struct answer *answer)
{
	struct party *party = need->party;
	struct table *list;

	if (party && need->kind == NEED_MESSAGE)
		return value_text(NULL);
	if (party && party->list)
		return value_fields(party->list);
	list = fields_new(answer, TABLE_OF_ARRAYS);
	if (!party) {
		row_add(list, NULL, NULL, value_integer(need->peer));
		return value_fields(list);
	}
	for (size_t i = 0; i < job->set.count; i++)
		if (party->absent[i])
			row_add(list, NULL, NULL, value_integer(job->ranks[i].number));
	party->list = list;
	return value_fields(list);
}

static void add_need(const struct job *job, const struct job_rank *rank, const struct need *need,
		     struct table *table, struct answer *answer)
{
	static const char *const kinds[] = {"send", "receive", "join"};
	const struct rank_impasse *own = impasse_of(job, rank);
	bool is_shown = table->row_count < ROWS_SHOWN;
	SCOPED char *partners = is_shown ? partners_of(job, need) : NULL;
	SCOPED char *mistake = mistake_of(job, need);

	row_begin(table, is_shown ? FOR_ALL : FOR_PROGRAMS);
	row_add(table, "rank", "rank", value_integer(rank->number));
	row_add(table, "in", "call", value_text(own->call->name));
	row_add(table, "waits for", NULL, value_text(partners));
	row_add(table, NULL, "waits_for", partner_list(job, need, answer));
	row_add(table, "to", "to", value_text(kinds[need->kind]));
	row_add(table, "tag", "tag",
		need->kind == NEED_MEMBERS
			? value_text(NULL)
			: shown_as(need->tag == LIBTRACE_ANY ? "any" : NULL, value_integer(need->tag)));
	row_add(table, "comm", "comm", shown_as(need->scope ? NULL : "world", value_integer(need->scope)));
	row_add(table, "for", "wait_ns", value_duration(rank->process->alive_ns - own->call->ts_ns));
	row_add(table, "at", "site", value_text(own->site));
	row_add_optional(table, "other_tag", known_if(need->has_other, value_integer(need->other.tag)));
	row_add(table, "note", "note", value_text(mistake));
}

void impasse_answer(const struct job *job, struct answer *answer)
{
	struct table *table = table_new(answer, TABLE_ON_ONE_LINE);
	SCOPED char *heading = NULL;

	add_cycle(job, answer);
	add_partners(job, answer);
	for (const struct job_rank *rank = job->ranks; rank < job->ranks + job->set.count; rank++)
		for (size_t i = 0; i < impasse_of(job, rank)->need_count; i++)
			add_need(job, rank, &impasse_of(job, rank)->needs[i], table, answer);
	heading = table->row_count > ROWS_SHOWN ? text_format("Who waits for whom: the first %d of %s",
							      ROWS_SHOWN, human_count(table->row_count).text)
						: text_copy("Who waits for whom");
	answer_show(answer, heading, table);
	answer_list(answer, "blocked", table);
	if (!job->delays->ends)
		answer_say(answer, "To see who waits for whom, record the category comm_data too.");
}
