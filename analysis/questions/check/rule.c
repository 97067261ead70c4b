#include "analysis/questions/check/rule.h"

#include "analysis/util/message.h"
#include "common/basics.h"
#include "common/parse.h"
#include "common/utf8.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	FILE_BYTES_MAX = 1 << 20
};

static const struct comparator {
	const char *spelling;
	const char *name;
	unsigned accepted;
} comparators[] = {
	{"<=", "<=", BELOW | EQUAL}, {"≤", "<=", BELOW | EQUAL}, {"<", "<", BELOW}, {"==", "==", EQUAL},
	{">=", ">=", ABOVE | EQUAL}, {"≥", ">=", ABOVE | EQUAL}, {">", ">", ABOVE}, {"=", "==", EQUAL},
};

struct line {
	const char *origin;
	const char *text;
};

/* What follows a name. */
struct condition {
	struct span metric;
	const struct comparator *comparator; /* NULL if there is none */
	struct span limit;
};

static const char *skip_blanks(const char *at)
{
	return at + strspn(at, BLANKS);
}

static char *span_copy(struct span span)
{
	return text_format("%.*s", (int)span.size, span.text);
}

/* Columns count characters, as an editor does. */
static char *place_of(const struct line *line, const char *at)
{
	size_t column = 1;

	for (const char *c = line->text; c < at; c++)
		column += (*c & 0xc0) != 0x80;
	return text_format("%s%zu", line->origin, column);
}

static char *fault_at(const struct line *line, const char *at, const char *message)
{
	SCOPED char *place = place_of(line, at);

	return text_format("%s: %s", place, message);
}

static struct condition condition_after(const char *colon)
{
	const char *at = skip_blanks(colon + 1);
	struct condition condition = {.metric.text = at};

	while (isalnum((unsigned char)*at) || *at == '.')
		at++;
	condition.metric.size = (size_t)(at - condition.metric.text);
	at = skip_blanks(at);
	for (size_t i = 0; i < COUNT_OF(comparators) && !condition.comparator; i++)
		if (!strncmp(at, comparators[i].spelling, strlen(comparators[i].spelling)))
			condition.comparator = &comparators[i];
	at += condition.comparator ? strlen(condition.comparator->spelling) : 0;
	condition.limit = span_trim(at, strcspn(at, "#"));
	return condition;
}

/* Tells a condition from the inside of a name such as std::max<int>. */
static bool is_condition(const char *colon)
{
	struct condition condition = condition_after(colon);

	return condition.comparator && strcspn(condition.limit.text, ":<>") >= condition.limit.size;
}

/* The colon that ends a name in quotes, or NULL. */
static const char *after_quoted_name(const char *start, struct span *name)
{
	if (*start != '"' && *start != '\'')
		return NULL;
	for (const char *quote = start; (quote = strchr(quote + 1, *start));) {
		if (*skip_blanks(quote + 1) == ':') {
			*name = (struct span){start + 1, (size_t)(quote - start - 1)};
			return skip_blanks(quote + 1);
		}
	}
	return NULL;
}

/* The first colon before a condition; in a bad rule, the last before a comment. */
static const char *after_bare_name(const char *start, struct span *name)
{
	const char *colon = strchr(start, ':');

	while (colon && !is_condition(colon))
		colon = strchr(colon + 1, ':');
	colon = colon ?: memrchr(start, ':', strcspn(start, "#")) ?: strrchr(start, ':');
	*name = span_trim(start, colon ? (size_t)(colon - start) : 0);
	return colon;
}

static bool take_statistic(struct rule *rule)
{
	static const char *const names[] = {
		[OF_COUNT] = "count", [OF_TOTAL] = "total", [OF_SELF] = "self", [OF_PERCENTILE] = "median",
		[OF_MIN] = "min",     [OF_MEAN] = "mean",   [OF_MAX] = "max"};
	const char *number = rule->metric + 1;
	char *end;

	rule->percent = 50;
	for (rule->statistic = 0; rule->statistic < COUNT_OF(names); rule->statistic++)
		if (!strcmp(rule->metric, names[rule->statistic]))
			return true;
	rule->statistic = OF_PERCENTILE;
	if (rule->metric[0] != 'p' || !*number || number[strspn(number, DIGITS ".")])
		return false;
	rule->percent = strtod(number, &end);
	return !*end && rule->percent <= 100;
}

static bool read_limit(const char *text, enum quantity quantity, double *limit)
{
	struct span span = span_of(text);
	struct span unit = span_of(text + strspn(text, DIGITS "."));
	uint64_t whole = 0;
	char *end;
	bool valid;

	*limit = strtod(text, &end);
	if (quantity == QUANTITY_NUMBER && end != text && !*end)
		return isfinite(*limit);
	/* A slip from 5ms to 5m would pass everything. */
	valid = quantity == QUANTITY_TIME    ? parse_duration(span, &whole) && !span_is(unit, "m")
		: quantity == QUANTITY_COUNT ? parse_count(span, &whole)
					     : parse_size(span, &whole);
	*limit = (double)whole;
	return valid;
}

char *rule_limit(const struct rule *rule, enum quantity quantity, double *limit)
{
	static const char *const expected[] = {
		[QUANTITY_COUNT] = "a whole number in plain digits, such as 1000",
		[QUANTITY_TIME] = "a time with a unit (ns, us, ms, s, min), such as 1.5ms",
		[QUANTITY_SIZE] = "a size, such as 1.5GiB",
		[QUANTITY_NUMBER] = "a number such as 2.5, or a size such as 4MiB"};

	if (read_limit(rule->limit, quantity, limit))
		return NULL;
	return text_format("%s: '%s' is not %s", rule->limit_place, rule->limit, expected[quantity]);
}

/* Only the capture tells whether a min, mean or max is a range's or a counter's. */
static char *check_limit(const struct rule *rule)
{
	double limit;

	if (rule->statistic >= OF_MIN && read_limit(rule->limit, QUANTITY_NUMBER, &limit))
		return NULL;
	return rule_limit(rule, rule->statistic == OF_COUNT ? QUANTITY_COUNT : QUANTITY_TIME, &limit);
}

/* Returns NULL, or what is wrong. */
static char *parse_rule(struct rule *rule, const struct line *line)
{
	const char *start = skip_blanks(line->text);
	struct span name;
	const char *colon = after_quoted_name(start, &name) ?: after_bare_name(start, &name);
	struct condition condition;

	if (!colon)
		return fault_at(line, start + strcspn(start, "<>="),
				"expected a colon and a metric after the name, as in decode:p99<5ms");
	if (colon == start)
		return fault_at(line, start, "expected a name before the colon");
	condition = condition_after(colon);
	rule->name = span_copy(name);
	rule->metric = span_copy(condition.metric);
	for (char *c = rule->metric; *c; c++)
		*c = (char)tolower(*c);
	if (!take_statistic(rule))
		return fault_at(
			line, condition.metric.text,
			"expected a metric: count, total, self, min, mean, median, max, or p0 to p100");
	if (!condition.comparator)
		return fault_at(line, condition.limit.text, "expected one of <, <=, >, >= and ==");
	if (!condition.limit.size)
		return fault_at(line, condition.limit.text, "expected a limit");
	rule->text = span_copy(
		(struct span){start, (size_t)(condition.limit.text - start) + condition.limit.size});
	rule->comparator = condition.comparator->name;
	rule->accepted = condition.comparator->accepted;
	rule->limit = span_copy(condition.limit);
	rule->limit_place = place_of(line, condition.limit.text);
	return check_limit(rule);
}

/* What an editor does not show. */
static const char *hidden_cause(const char *text)
{
	return strstr(text, "\ufffd")   ? "; the text must be UTF-8"
	       : strstr(text, "\u00a0") ? "; the line has a no-break space"
	       : strchr(text, '\033')   ? "; the line has a terminal's colour codes"
					: "";
}

/* Frees `origin`, which a column's number completes. */
static void add_rule(struct rules *rules, char *origin, const char *text, size_t size)
{
	SCOPED char *valid_origin = text_repaired(origin);
	SCOPED char *valid = allocated(utf8_duplicate(text, size));
	SCOPED char *fault =
		parse_rule(APPEND(rules->items, rules->count), &(struct line){valid_origin, valid});

	if (fault) {
		complain("%s%s", fault, hidden_cause(valid));
		rules->bad++;
	}
	free(origin);
}

void rules_add_argument(struct rules *rules, const char *text)
{
	add_rule(rules, text_format("--budget '%s', column ", text), text, strlen(text));
}

/* `text` has room for one byte past the limit. */
static int read_text_file(const char *path, char *text)
{
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, FILE_BYTES_MAX + 1, file) : 0;

	if (!file || ferror(file) || fclose(file))
		return fail("cannot read %s: %m", path);
	if (size > FILE_BYTES_MAX)
		return fail("%s is larger than 1 MiB, the limit for a file of budgets", path);
	if (strlen(text) < size)
		return fail("%s holds zero bytes, as UTF-16 and binary files do: save it as UTF-8 text",
			    path);
	return 0;
}

int rules_add_file(struct rules *rules, const char *path)
{
	SCOPED char *text = allocate(FILE_BYTES_MAX + 1, 1);
	size_t before = rules->count;
	size_t number = 1;

	if (read_text_file(path, text))
		return -1;
	for (const char *line = text; *line; number++) {
		struct span content;
		size_t size;

		line += strncmp(line, BYTE_ORDER_MARK, 3) ? 0 : 3;
		size = strcspn(line, "\r\n");
		content = span_trim(line, size);
		if (content.size && content.text[0] != '#')
			add_rule(rules, text_format("%s:%zu:", path, number), line, size);
		line += size + (line[size] != '\0') + !strncmp(line + size, "\r\n", 2);
	}
	return rules->count == before
		       ? fail("%s holds no rule; a rule is a line such as decode:p99<5ms", path)
		       : 0;
}

void rules_free(struct rules *rules)
{
	for (struct rule *rule = rules->items; rule != rules->items + rules->count; rule++) {
		free(rule->text);
		free(rule->name);
		free(rule->metric);
		free(rule->limit);
		free(rule->limit_place);
	}
	free(rules->items);
}
