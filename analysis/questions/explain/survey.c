/* Finds the ranges of the name, and how long they take. */
#include "analysis/model/authors.h"
#include "analysis/model/events.h"
#include "analysis/model/pass.h"
#include "analysis/questions/explain/wanted.h"
#include "analysis/util/message.h"
#include "analysis/util/nearest.h"

#include <string.h>

/* What the ancestry knows of a range, unless it is the address of an unfinished one. */
enum {
	OUTSIDE = 1,
	INSIDE_FINISHED
};

struct domain_count {
	struct row_key row;
	uint64_t count;
	bool is_module;
};

struct survey {
	struct wanted wanted;
	struct histogram durations;
	struct dictionary unfinished;
	uint64_t unfinished_count;
	int64_t longest_async_ns; /* of the unfinished */
	struct rows domains;
	bool has_operators;
	bool has_nested;
	bool takes_turns;
	unsigned authors; /* the set of those who have ranges of the name */
};

struct range_key {
	uint64_t process;
	uint64_t thread;
	int64_t ts_ns;
};

static struct range_key key_of(const struct libtrace_event *event, int64_t ts_ns)
{
	return (struct range_key){event->process->index, event->thread, ts_ns};
}

static bool has_name(const struct tail *tail, const struct libtrace_event *range)
{
	const char *domain = label_domain(range->label);

	return !(range->flags & LIBTRACE_FORWARDED) && name_is(tail->name, domain, range->label->name) &&
	       !(tail->other_authors && tail->other_authors >> label_author(range->label) & 1) &&
	       (!tail->domain ||
		(!strcmp(tail->domain, domain) && !strcmp(tail->plain_name, range->label->name)));
}

struct descent {
	const struct wanted *wanted;
	const struct libtrace_event *event;
};

static uintptr_t descend(uintptr_t outer, const struct libtrace_event *range, void *context)
{
	const struct descent *descent = context;
	struct range_key key = key_of(descent->event, range->ts_ns);

	if (outer == INSIDE_FINISHED || !has_name(descent->wanted->tail, range))
		return outer;
	return (uintptr_t)dictionary_find(descent->wanted->unfinished, &key, sizeof(key)) ?: INSIDE_FINISHED;
}

bool is_wanted(struct wanted *wanted, const struct libtrace_event *range)
{
	uintptr_t outer;

	if (!has_name(wanted->tail, range))
		return false;
	outer = ancestry_derive(&wanted->ancestry, range, OUTSIDE, descend, &(struct descent){wanted, range});
	wanted->around = outer > INSIDE_FINISHED ? (struct unfinished_range *)outer : NULL;
	wanted->is_inside_finished = outer == INSIDE_FINISHED;
	return !wanted->is_inside_finished || wanted->tail->takes_turns;
}

static void note_unfinished(struct survey *survey, const struct libtrace_event *range)
{
	struct range_key key = key_of(range, range->ts_ns);

	if (!(range->flags & LIBTRACE_ASYNC))
		((struct unfinished_range *)dictionary_get(&survey->unfinished, &key, sizeof(key)))->dur_ns =
			range->dur_ns;
	else if (range->dur_ns > survey->longest_async_ns)
		survey->longest_async_ns = range->dur_ns;
}

static struct domain_count *domain_named(struct survey *survey, const char *domain, const char *name)
{
	return rows_force(&survey->domains, (struct row_key){.name = name, .domain = domain});
}

static int survey_range(const struct libtrace_event *range, void *share)
{
	struct survey *survey = share;
	struct libtrace_label *label = range->label;
	bool wanted = is_wanted(&survey->wanted, range);

	survey->has_operators |= is_backend_event(range);
	if (!wanted && !has_name(survey->wanted.tail, range))
		return 0;
	survey->has_nested |= !wanted;
	survey->takes_turns |= range_took_turns(range);
	if (!label->memo) {
		label->memo = domain_named(survey, label_domain(label), label->name);
		((struct domain_count *)label->memo)->is_module = !strcmp(label->category, "python");
		survey->authors |= 1U << label_author(label);
	}
	if (range->flags & RANGE_UNFINISHED) {
		note_unfinished(survey, range);
		survey->unfinished_count += wanted;
		return 0;
	}
	((struct domain_count *)label->memo)->count += range_calls(range);
	if (wanted)
		histogram_add_equal(&survey->durations, range->dur_ns, range_calls(range));
	return 0;
}

static void begin_survey(void *share, const struct pass *pass)
{
	*(struct survey *)share =
		(struct survey){.wanted = *(const struct wanted *)pass->context,
				.unfinished = {.value_size = sizeof(struct unfinished_range)},
				.domains = ROWS_OF(struct domain_count, NAMES_MAX)};
}

static int merge_survey(void *whole, void *share)
{
	const struct survey *from = share;
	struct survey *into = whole;

	into->has_operators |= from->has_operators;
	into->has_nested |= from->has_nested;
	into->takes_turns |= from->takes_turns;
	into->authors |= from->authors;
	into->unfinished_count += from->unfinished_count;
	if (from->longest_async_ns > into->longest_async_ns)
		into->longest_async_ns = from->longest_async_ns;
	histogram_merge(&into->durations, &from->durations);
	for (size_t i = 0; i < from->unfinished.count; i++) {
		const struct unfinished_range *range = from->unfinished.values[i];

		*(struct unfinished_range *)dictionary_get(&into->unfinished,
							   dictionary_key(&from->unfinished, range, NULL),
							   sizeof(struct range_key)) = *range;
	}
	for (size_t i = 0; i < from->domains.all.count; i++) {
		const struct domain_count *domain = from->domains.all.values[i];
		struct domain_count *sum = domain_named(into, domain->row.domain, domain->row.name);

		sum->count += domain->count;
		sum->is_module |= domain->is_module;
	}
	return 0;
}

static void release_survey(void *share)
{
	struct survey *survey = share;

	histogram_free(&survey->durations);
	dictionary_free(&survey->unfinished);
	dictionary_free(&survey->domains.all);
	free(survey->wanted.ancestry.by_depth);
}

static int compare_domains(const void *left, const void *right, void *asked)
{
	const struct domain_count *a = *(const struct domain_count *const *)left;
	const struct domain_count *b = *(const struct domain_count *const *)right;

	return ORDER(b->count && !strcmp(b->row.name, asked), a->count && !strcmp(a->row.name, asked)) ?: ORDER(b->count, a->count) ?: row_key_order(&a->row, &b->row);
}

/*
 * Ranges of two domains are different things, so the most frequent is taken. A range that is named "a:b"
 * comes before the `b` of the domain `a`, which can be asked for as "b".
 */
static void choose_domain(struct tail *tail, struct dictionary *domains)
{
	const struct row_key *chosen;
	const struct row_key *other;

	qsort_r(domains->values, domains->count, sizeof(void *), compare_domains, (void *)tail->name);
	chosen = domains->values[0];
	other = domains->values[1];
	tail->domain = text_copy(chosen->domain);
	tail->among_modules = ((const struct domain_count *)domains->values[0])->is_module;
	tail->plain_name = text_copy(chosen->name);
	tail->other_choice = strcmp(other->name, tail->name)
				     ? text_copy(other->name)
				     : text_format("%s:%s", other->domain, other->name);
}

/* Gives 1 if it has learned something that may change which ranges are wanted. */
static int survey_once(struct tail *tail, struct dictionary *unfinished)
{
	const struct pass pass = {
		.types = LIBTRACE_RANGE,
		.context = &(struct wanted){.tail = tail, .unfinished = unfinished},
		.visit = survey_range,
		.share = {sizeof(struct survey), begin_survey, merge_survey, release_survey}};
	struct survey survey;
	int result = pass_gather(tail->reader, pass, &survey);
	bool is_ambiguous = survey.domains.all.count > 1;
	unsigned all_but_first = survey.authors & (survey.authors - 1);

	if (!result && all_but_first) {
		release_survey(&survey);
		tail->other_authors = all_but_first;
		return survey_once(tail, unfinished);
	}
	if (!result && !is_ambiguous && survey.takes_turns && !tail->takes_turns) {
		release_survey(&survey);
		tail->takes_turns = true;
		return survey_once(tail, unfinished);
	}
	if (is_ambiguous)
		choose_domain(tail, &survey.domains.all);
	tail->has_operators = survey.has_operators;
	tail->unfinished = survey.unfinished_count;
	tail->longest_unfinished_ns = survey.longest_async_ns;
	histogram_free(&tail->durations);
	histogram_merge(&tail->durations, &survey.durations);
	dictionary_free(unfinished);
	*unfinished = survey.unfinished;
	survey.unfinished = (struct dictionary){0};
	release_survey(&survey);
	return result ?: is_ambiguous || (survey.has_nested && unfinished->count);
}

static int offer_name(const struct libtrace_event *range, void *nearest)
{
	if (!range->label->memo)
		nearest_offer(nearest, range->label->name);
	range->label->memo = nearest;
	return 0;
}

static int refuse_name(const struct tail *tail)
{
	const struct gap *loss = gaps_worst_loss(&tail->gaps);
	SCOPED char *reason = gap_reason(loss);
	SCOPED char *caveat = text_format(loss ? ". But %s" : "%s", reason ?: "");
	struct nearest nearest = {.wanted = tail->name};

	if (tail->unfinished)
		return fail(
			"no range named '%s' was recorded from start to end; `tracectl report` lists the open ones%s",
			tail->name, caveat);
	pass_in_order(tail->reader, LIBTRACE_RANGE, offer_name, &nearest);
	return fail("no range is named '%s'%s%s", tail->name, nearest_finish(&nearest), caveat);
}

int tail_survey(struct tail *tail, struct dictionary *unfinished)
{
	int result = survey_once(tail, unfinished);

	if ((result > 0 ? survey_once(tail, unfinished) : result) < 0)
		return -1;
	tail->gaps = gaps_find(tail->reader, NULL);
	return tail->durations.count ? 0 : refuse_name(tail);
}
