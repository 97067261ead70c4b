#include "common/parse.h"

struct unit {
	char spellings[40]; /* comma-separated */
	uint64_t factor;
};

static bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static int lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

struct span span_trim(const char *text, size_t size)
{
	for (; size && is_space(*text); size--)
		text++;
	while (size && is_space(text[size - 1]))
		size--;
	return (struct span){text, size};
}

struct span span_of(const char *text)
{
	return span_trim(text, strlen(text));
}

static bool spans_equal(struct span a, struct span b)
{
	if (a.size != b.size)
		return false;
	for (size_t i = 0; i < a.size; i++)
		if (lower(a.text[i]) != lower(b.text[i]))
			return false;
	return true;
}

bool span_is(struct span span, const char *word)
{
	return spans_equal(span, span_of(word));
}

bool span_next_item(struct span *list, struct span *item)
{
	while (list->size) {
		const char *comma = memchr(list->text, ',', list->size);
		size_t size = comma ? (size_t)(comma - list->text) : list->size;

		*item = span_trim(list->text, size);
		size += comma != NULL;
		*list = (struct span){list->text + size, list->size - size};
		if (item->size)
			return true;
	}
	return false;
}

static bool span_among(struct span text, const char *words)
{
	struct span list = span_of(words);
	struct span word;

	while (span_next_item(&list, &word))
		if (spans_equal(text, word))
			return true;
	return false;
}

/* A decimal number followed by one of `units`. Without one, its factor is `bare`; 0 refuses it. */
static bool parse_scaled(struct span text, const struct unit *units, size_t count, uint64_t bare,
			 uint64_t *value)
{
	unsigned __int128 scaled = 0;
	uint64_t divisor = 1;
	uint64_t factor;
	size_t digits = 0;
	bool fraction = false;
	size_t i = 0;

	for (; i < text.size && (is_digit(text.text[i]) || (text.text[i] == '.' && !fraction)); i++) {
		if (text.text[i] == '.') {
			fraction = true;
			continue;
		}
		if (++digits > 19)
			return false;
		scaled = scaled * 10 + (unsigned)(text.text[i] - '0');
		divisor *= fraction ? 10 : 1;
	}
	text = span_trim(text.text + i, text.size - i);
	factor = text.size ? 0 : scaled ? bare : 1;
	for (i = 0; i < count && !factor; i++)
		if (span_among(text, units[i].spellings))
			factor = units[i].factor;
	scaled = scaled * factor / divisor;
	if (!digits || !factor || scaled > INT64_MAX)
		return false;
	*value = (uint64_t)scaled;
	return true;
}

bool parse_count(struct span text, uint64_t *count)
{
	return !memchr(text.text, '.', text.size) && parse_scaled(text, NULL, 0, 1, count);
}

bool parse_size(struct span text, uint64_t *bytes)
{
	static const struct unit units[] = {{"b,byte,bytes", 1},
					    {"k,kb,ki,kib", 1ULL << 10},
					    {"m,mb,mi,mib", 1ULL << 20},
					    {"g,gb,gi,gib", 1ULL << 30},
					    {"t,tb,ti,tib", 1ULL << 40}};

	return parse_scaled(text, units, COUNT_OF(units), 1, bytes);
}

bool parse_duration(struct span text, uint64_t *ns)
{
	static const struct unit units[] = {{"ns,nsec", 1},
					    {"us,usec,µs,μs", 1000},
					    {"ms,msec", NS_PER_MS},
					    {"s,sec,secs,second,seconds", NS_PER_SECOND},
					    {"m,min,mins,minute,minutes", 60 * NS_PER_SECOND},
					    {"h,hr,hour,hours", 3600 * NS_PER_SECOND}};

	return parse_scaled(text, units, COUNT_OF(units), 0, ns);
}

bool parse_switch(struct span text, bool *on)
{
	bool yes = span_among(text, "1,on,true,yes");

	if (!yes && !span_among(text, "0,off,false,no"))
		return false;
	*on = yes;
	return true;
}

const char *category_name(unsigned category)
{
	static const char names[CATEGORY_COUNT][24] = {"unknown",
#define X(id, constant, name, by_default) [id] = {name},
						       CATEGORY_TABLE(X)
#undef X
	};

	return names[category < CATEGORY_COUNT ? category : CATEGORY_UNKNOWN];
}

category_set categories_by_default(void)
{
	category_set set = 0;

#define X(id, constant, name, by_default) set |= (category_set)(by_default) << (id);
	CATEGORY_TABLE(X)
#undef X
	return set;
}

static category_set categories_matching(struct span pattern)
{
	bool prefix = pattern.size && pattern.text[pattern.size - 1] == '*';
	category_set set = 0;

	if (span_is(pattern, "all"))
		return CATEGORIES_ALL;
	if (span_is(pattern, "rocm_roctx"))
		return CATEGORY_BIT(CATEGORY_ROCTX);
	if (span_is(pattern, "openmp"))
		return CATEGORY_BIT(CATEGORY_OMPT);
	if (span_is(pattern, "deep"))
		return CATEGORIES_DEEP;
	if (span_is(pattern, "process_sampling"))
		return CATEGORIES_OF_PROCESS & categories_by_default();
	pattern.size -= prefix;
	for (unsigned category = 1; category < CATEGORY_COUNT; category++) {
		struct span name = span_of(category_name(category));

		if (prefix && name.size > pattern.size)
			name.size = pattern.size;
		if (spans_equal(name, pattern))
			set |= CATEGORY_BIT(category);
	}
	return set;
}

const char *parse_categories(struct span list, category_set *set, struct span *bad)
{
	static const char omnitrace_only[] =
		"device_hip,device_hsa,rocm_hip,rocm_hsa,rocm_smi,device_busy,device_temp,device_power,"
		"device_memory_usage,rccl,roctracer,rocprofiler,sampling,causal,"
		"thread_wall_time,thread_peak_memory,thread_hardware_counter,kernel_hardware_counter,"
		"timer_sampling,overflow_sampling";
	const char *problem = NULL;
	category_set selected = 0;
	category_set added = 0;
	category_set removed = 0;
	struct span item;

	while (span_next_item(&list, &item)) {
		category_set *target = item.text[0] == '+'   ? &added
				       : item.text[0] == '-' ? &removed
							     : &selected;
		struct span name = target == &selected ? item : span_trim(item.text + 1, item.size - 1);
		category_set matched = categories_matching(name);

		*target |= matched;
		if (matched || problem)
			continue;
		*bad = name;
		problem = span_among(name, omnitrace_only)
				  ? "is an omnitrace category that libtrace does not record"
				  : "is not a category";
	}
	*set = ((selected ? selected : *set) | added) & ~removed;
	return problem;
}
