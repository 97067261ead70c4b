#include "analysis/model/caveats.h"

#include "analysis/model/events.h"
#include "analysis/util/message.h"
#include "analysis/util/units.h"
#include "common/basics.h"

enum {
	GAPS_TOLD = 3
};
#define FOLDED "digits are folded to #; --group folds by pattern"

void notes_each(struct libtrace_reader *reader, libtrace_handler handler, void *context)
{
	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		libtrace_read_notes(reader, i, handler, context);
}

int64_t note_number(const struct libtrace_event *note, const char *key)
{
	struct libtrace_args arg;
	bool is_number = libtrace_args_find(&arg, note, key) && arg.type != LIBTRACE_ARG_STRING;

	return is_number && arg.value.u < 1ULL << 62 ? arg.value.i : 0;
}

struct taker {
	void (*take)(const char *sentence, void *context);
	void *context;
};

static int take_warning(const struct libtrace_event *note, void *context)
{
	const struct taker *taker = context;
	SCOPED char *sentence = NULL;
	struct libtrace_args arg;

	if (!strcmp(note->label->name, "warning"))
		sentence = text_format("Process %u: %s", note->process->pid, note_text(note, "text", &arg));
	else if (!strcmp(note->label->name, "trigger") && note_number(note, "suppressed"))
		sentence = text_format(
			"Process %u: slow ranges without a snapshot of their own: %s (snapshots are limited in rate and number)",
			note->process->pid, human_count((uint64_t)note_number(note, "suppressed")).text);
	if (sentence)
		taker->take(sentence, taker->context);
	return 0;
}

static void take_count(const struct taker *taker, const char *what, uint64_t count, const char *meaning)
{
	SCOPED char *sentence = text_format("%s: %s (%s)", what, human_count(count).text, meaning);

	if (count)
		taker->take(sentence, taker->context);
}

static void take_gaps(const struct taker *taker, const struct gaps *gaps, enum gap_kind kind)
{
	const struct gap_description *about = &gap_kinds[kind];
	size_t found = 0;

	if (about->meaning)
		take_count(taker, about->heading, gaps_count(gaps, kind), about->meaning);
	for (size_t i = 0; about->heading && !about->meaning && i < gaps->count && found <= GAPS_TOLD; i++) {
		SCOPED char *sentence = NULL;

		if (gaps->items[i].kind != kind)
			continue;
		sentence = text_format("%s: %s", about->heading,
				       found++ < GAPS_TOLD ? gaps->items[i].what
							   : "and more, which the JSON of `report` lists");
		taker->take(sentence, taker->context);
	}
}

void caveats_each(struct gathered gathered, void (*take)(const char *sentence, void *context), void *context)
{
	const struct summary *summary = gathered.summary ?: &(struct summary){0};
	SCOPED char *stalls = text_format("%s in all; a larger LIBTRACE_BUFFER may help",
					  human_time((double)summary->stalls.total).text);
	const struct {
		const char *what;
		uint64_t count;
		const char *meaning;
	} caveats[] = {
		{"Tracer stalls", summary->stalls.count, stalls},
		{"Ranges that took turns with others of their name on a thread", summary->took_turns,
		 "a total counts shared time once, and self times and call paths mix their work; " TURNS_ADVICE},
		{"Names past the limit",
		 summary->tallies.fold_digits || summary->counter_tallies.fold_digits ? NAMES_MAX : 0,
		 summary->tallies.overflowed ? FOLDED
			 "; the names that take least time and recur least are counted as " OTHER_NAMES
					     : FOLDED},
		{"Call paths past the limit",
		 gathered.tree && gathered.tree->truncated ? gathered.tree->nodes.count - 1 : 0,
		 "these are kept; further and deeper ones end in " OTHER_NAMES},
		{"Rows past the limit", gathered.split && gathered.split->truncated ? SPLIT_PARTS_MAX : 0,
		 "further places share one row for each name; a filter leaves fewer"},
	};
	size_t runs = libtrace_run_count(gathered.reader);
	struct gaps found = gathered.gaps ? (struct gaps){0} : gaps_find(gathered.reader, gathered.summary);
	struct taker taker = {take, context};

	take_count(&taker, "Several runs", runs > 1 ? runs : 0,
		   "all are counted together; --last picks the newest");
	for (enum gap_kind kind = 0; kind < GAP_KINDS; kind++)
		take_gaps(&taker, gathered.gaps ?: &found, kind);
	gaps_free(&found);
	for (size_t i = 0; i < COUNT_OF(caveats); i++)
		take_count(&taker, caveats[i].what, caveats[i].count, caveats[i].meaning);
	notes_each(gathered.reader, take_warning, &taker);
}

static void warn_with(const char *sentence, void *unused)
{
	(void)unused;
	warn("%s", sentence);
}

void caveats_warn(struct gathered gathered)
{
	caveats_each(gathered, warn_with, NULL);
}
