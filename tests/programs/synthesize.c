/*
 * Writes traces to a plan, through the real encoder; tests/synthetic.py makes the plans. Each step on stdin
 * is a verb, two texts and NUMBERS numbers, every word ended by a zero byte. Within `repeat`, a number
 * written as A:B is A + B for each earlier round.
 */
#include "common/categories.h"
#include "format/encoder.h"
#include "format/entry.h"

#include <stdio.h>
#include <stdlib.h>

enum {
	NUMBERS = 8,
	THREADS = 64,
	ARGS = 64,
	CHUNK_BYTES = 1 << 20
};

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

struct step {
	void (*act)(const struct step *step, const uint64_t *numbers);
	char *texts[2];
	uint8_t category; /* that the second text names; it is also the channel */
	uint64_t first[NUMBERS];
	uint64_t rise[NUMBERS];
};

static struct thread {
	struct thread_state state;
	uint64_t now_ns;
	uint32_t tick_high;
	uint16_t depths[CATEGORY_COUNT];
} threads[THREADS], *thread;

static struct channel_info channels[CHANNEL_LIMIT];
static struct encoder encoder;
static _Alignas(8) uint8_t block[BLOCK_BYTES];
static size_t block_used = BLOCK_HEAD_BYTES;
static struct arg args[ARGS];
static size_t arg_count;
static FILE *file;
static uint64_t latest_ns;
static uint64_t wall_offset_ns;

static void set_clock(void)
{
	struct clock_triple now = {latest_ns, latest_ns, latest_ns + wall_offset_ns};

	encoder_set_clock(&encoder, &(struct clock_line){now, now});
}

static void encode_section(struct thread *of)
{
	of->state.position.offset = BLOCK_HEAD_BYTES;
	encoder_begin_section(&encoder, &of->state);
	CHECK(!encoder_add_records(&encoder, &of->state, block, (uint32_t)block_used));
	encoder_end_section(&encoder, &of->state, false);
	block_used = BLOCK_HEAD_BYTES;
}

static void write_out(struct buffer *packed)
{
	CHECK(fwrite(packed->bytes, packed->size, 1, file));
	buffer_free(packed);
}

/* With a first number, the chunk is left out, as if it had been overwritten. */
static void drain(const struct step *step, const uint64_t *numbers)
{
	struct buffer packed = {0};

	encode_section(thread);
	for (struct thread *other = threads; other < threads + THREADS; other++)
		if (other->state.serial && other != thread)
			encode_section(other);
	set_clock();
	encoder.head.replay_from = ++encoder.head.sequence;
	CHECK(!encoder_finish_chunk(&encoder, &packed));
	if (step && numbers[0])
		buffer_free(&packed);
	else
		write_out(&packed);
}

static void put_entry(const struct entry *entry, uint16_t depth, uint32_t tick_low)
{
	size_t args_bytes = entry_args_size(entry);
	size_t size = record_size(entry_kind(entry), entry->name_bytes, args_bytes);

	if (block_used + size > BLOCK_END && encoder_size(&encoder) > CHUNK_BYTES)
		drain(NULL, NULL);
	else if (block_used + size > BLOCK_END)
		encode_section(thread);
	entry_write(block + block_used, entry, args_bytes, depth, tick_low);
	block_used += size;
}

static void record(struct entry entry, uint16_t depth)
{
	if (thread->tick_high != thread->now_ns >> 32) {
		thread->tick_high = (uint32_t)(thread->now_ns >> 32);
		put_entry(&(struct entry){.kind = RECORD_TICK_HIGH}, 0, thread->tick_high);
	}
	entry.args = args;
	entry.arg_count = arg_count;
	put_entry(&entry, depth, (uint32_t)thread->now_ns);
	arg_count = 0;
}

static void pass_time(const struct step *step, const uint64_t *numbers)
{
	(void)step;
	thread->now_ns += numbers[0];
	latest_ns = thread->now_ns > latest_ns ? thread->now_ns : latest_ns;
}

/* Its name; its index, tid and time. */
static void switch_thread(const struct step *step, const uint64_t *numbers)
{
	CHECK(numbers[0] < THREADS);
	if (block_used > BLOCK_HEAD_BYTES)
		encode_section(thread);
	thread = &threads[numbers[0]];
	thread->state.serial = (uint32_t)numbers[0] + 1;
	thread->state.tid = (uint32_t)numbers[1];
	snprintf(thread->state.name, sizeof(thread->state.name), "%s", step->texts[0]);
	thread->now_ns = 0;
	pass_time(step, numbers + 2);
}

/* Its path; the pid, the start, the wall clock's offset and the capture's id. */
static void begin_file(const struct step *step, const uint64_t *numbers)
{
	CHECK((file = fopen(step->texts[0], "we")) && !fseek(file, sizeof(struct file_head), SEEK_SET));
	encoder_init(&encoder, channels);
	encoder.head.pid = (uint32_t)numbers[0];
	latest_ns = numbers[1];
	wall_offset_ns = numbers[2];
	encoder.head.capture_id = numbers[3];
	set_clock();
}

/* Whether the process exits cleanly. */
static void end_file(const struct step *step, const uint64_t *numbers)
{
	struct file_head head = {.flags = numbers[0] ? FILE_CLEAN_EXIT : FILE_RINGS_FOLDED,
				 .capture_id = encoder.head.capture_id,
				 .dropped = encoder.head.dropped};

	(void)step;
	drain(NULL, NULL);
	file_head_seal(&head);
	CHECK(!fseek(file, 0, SEEK_SET) && fwrite(&head, sizeof(head), 1, file) && !fclose(file));
	encoder_free(&encoder);
	for (size_t i = 0; i < THREADS; i++)
		buffer_free(&threads[i].state.open_ranges);
	memset(threads, 0, sizeof(threads));
}

/* For the next record or note: its key and text; its type and bits. */
static void add_arg(const struct step *step, const uint64_t *numbers)
{
	CHECK(arg_count < ARGS);
	args[arg_count++] = numbers[0] == ARG_STRING
				    ? arg_string(step->texts[0], step->texts[1])
				    : arg_make(step->texts[0], (enum arg_type)numbers[0], numbers[1]);
}

static void note(const struct step *step, const uint64_t *numbers)
{
	struct chunk_head head = {.kind = CHUNK_NOTES,
				  .capture_id = encoder.head.capture_id,
				  .pid = encoder.head.pid,
				  .clock = encoder.head.clock};
	struct buffer buffers[3] = {{0}};

	(void)numbers;
	CHECK(!note_begin(&buffers[0], step->texts[0]));
	for (size_t i = 0; i < arg_count; i++)
		CHECK(!note_add(&buffers[0], args[i]));
	arg_count = 0;
	CHECK(!chunk_pack(&buffers[2], &head, &buffers[0], &buffers[1]));
	write_out(&buffers[2]);
	buffer_free(&buffers[0]);
	buffer_free(&buffers[1]);
}

/* Its name and category; its kind, with flags. */
static void event(const struct step *step, const uint64_t *numbers)
{
	unsigned kind = numbers[0] & RECORD_KIND_MASK;
	uint16_t *depth = &thread->depths[step->category];

	*depth -= kind == RECORD_POP || kind == RECORD_POP_ARGS;
	record((struct entry){.kind = (unsigned)numbers[0],
			      .channel = step->category,
			      .site = (const void *)numbers[1],
			      .name = step->texts[0],
			      .name_bytes = strlen(step->texts[0]),
			      .values = {numbers[2]}},
	       *depth);
	*depth += kind == RECORD_PUSH;
}

static void link_end(const struct step *step, const uint64_t *numbers)
{
	struct libtrace_link_end end = {numbers[2],           (int32_t)numbers[3], (int32_t)numbers[4],
					numbers[5],           numbers[6],          numbers[7],
					(uint32_t)numbers[0], (uint32_t)numbers[1]};

	record((struct entry){.kind = RECORD_SIZED,
			      .channel = step->category,
			      .site = (const void *)link_site(&end),
			      .name = (const char *)&end,
			      .name_bytes = LINK_PAYLOAD_BYTES},
	       0);
}

static void drop(const struct step *step, const uint64_t *numbers)
{
	(void)step;
	encoder.head.dropped += numbers[0];
}

static void run(const struct step *step, uint64_t round)
{
	uint64_t numbers[NUMBERS];

	for (size_t i = 0; i < NUMBERS; i++)
		numbers[i] = step->first[i] + round * step->rise[i];
	step->act(step, numbers);
}

static struct step *steps;

/* How often, and how many of the steps that follow. They then run once more by themselves, as the last round.
 */
static void repeat(const struct step *step, const uint64_t *numbers)
{
	struct step *body = steps + (step - steps) + 1;

	for (uint64_t round = 0; round + 1 < numbers[0]; round++)
		for (size_t i = 0; i < numbers[1]; i++)
			run(&body[i], round);
	for (size_t i = 0; i < numbers[1]; i++)
		for (size_t j = 0; j < NUMBERS; j++)
			body[i].first[j] += (numbers[0] - 1) * body[i].rise[j];
}

static char *next_word(char **at)
{
	char *word = *at;

	*at += strlen(word) + 1;
	return word;
}

static struct step parse_step(char **at)
{
	static const struct {
		const char *name;
		void (*act)(const struct step *, const uint64_t *);
	} verbs[] = {{"file", begin_file}, {"close", end_file}, {"thread", switch_thread},
		     {"pass", pass_time},  {"arg", add_arg},    {"note", note},
		     {"event", event},     {"end", link_end},   {"drain", drain},
		     {"drop", drop},       {"repeat", repeat}};
	const char *verb = next_word(at);
	struct step step = {0};

	for (size_t i = 0; i < COUNT_OF(verbs); i++)
		step.act = strcmp(verbs[i].name, verb) != 0 ? step.act : verbs[i].act;
	CHECK(step.act);
	step.texts[0] = next_word(at);
	step.texts[1] = next_word(at);
#define X(id, constant, name, by_default) step.category = strcmp(step.texts[1], name) ? step.category : (id);
	CATEGORY_TABLE(X)
#undef X
	for (size_t i = 0; i < NUMBERS; i++) {
		char *rest;

		step.first[i] = strtoull(next_word(at), &rest, 10);
		step.rise[i] = *rest == ':' ? strtoull(rest + 1, NULL, 10) : 0;
	}
	return step;
}

int main(void)
{
	struct buffer plan = {0};
	struct buffer parsed = {0};

	for (size_t i = 0; i < CATEGORY_COUNT; i++)
		channels[i].category = (uint8_t)i;
	while (!feof(stdin)) {
		CHECK(!buffer_reserve(&plan, 1 << 16) && !ferror(stdin));
		plan.size += fread(plan.bytes + plan.size, 1, 1 << 16, stdin);
	}
	for (char *at = (char *)plan.bytes; at < (char *)plan.bytes + plan.size;) {
		struct step step = parse_step(&at);

		CHECK(!buffer_append(&parsed, &step, sizeof(step)));
	}
	steps = (struct step *)parsed.bytes;
	for (size_t i = 0; i < parsed.size / sizeof(*steps); i++)
		run(&steps[i], 0);
	return 0;
}
