/*
 * Makes the ranges that its arguments spell out, with NVTX domains or with arguments.
 *
 *	push DOMAIN NAME | pop DOMAIN | mark DOMAIN NAME	"-" is the default domain
 *	begin NAME VALUE | end VALUE	VALUE is that of `key`: -, s:TEXT, i:-1, u:1, d:0.5, p:0x10 or b:1
 *	values COUNT NAME		ranges whose `key` counts up
 *	counters COUNT FORMAT		a counter for each number
 *	recurse DEPTH			a binary tree of ranges: "even" and "odd", by level
 *	work NANOSECONDS		advances libraries/fake_clock.c
 */
#include "abi/nvtx.h"
#include "libtrace/libtrace.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MARK = 1,
	PUSH = 4,
	POP = 5,
	CREATE = 12,
	SLOTS = 15
};

static nvtx_handler handlers[SLOTS];

static int get_module(int module, nvtx_handler ***table, unsigned *count)
{
	static nvtx_handler *slots[SLOTS + 1];
	static nvtx_handler *unused[SLOTS + 1];

	for (unsigned id = 1; id < SLOTS; id++)
		slots[id] = &handlers[id];
	*table = module == NVTX_MODULE_DOMAINS ? slots : unused;
	*count = SLOTS;
	return 1;
}

static const void *get_table(uint32_t id)
{
	static const struct nvtx_callbacks callbacks = {sizeof(callbacks), get_module};

	return id == NVTX_TABLE_CALLBACKS ? &callbacks : NULL;
}

static void call_nvtx(int id, const char *domain, const char *name)
{
	struct nvtx_attributes event = {3, sizeof(event), .message_type = NVTX_MESSAGE_TEXT, .message = name};
	void *handle;

	if (!handlers[CREATE])
		((int (*)(const void *(*)(uint32_t)))dlsym(RTLD_DEFAULT, "InitializeInjectionNvtx2"))(
			get_table);
	handle = strcmp(domain, "-") ? ((void *(*)(const char *))handlers[CREATE])(domain) : NULL;
	if (id == MARK)
		((void (*)(void *, const void *))handlers[id])(handle, &event);
	else if (id == PUSH)
		((int (*)(void *, const void *))handlers[id])(handle, &event);
	else
		((int (*)(void *))handlers[id])(handle);
}

static void send(int action, const char *name, const char *word)
{
	const char *text = word + (word[1] ? 2 : 1);
	struct libtrace_value value = *word == 's'   ? libtrace_string("key", text)
				      : *word == 'i' ? libtrace_int("key", strtoll(text, NULL, 0))
				      : *word == 'd' ? libtrace_double("key", strtod(text, NULL))
				      : *word == 'b' ? libtrace_bool("key", *text == '1')
						     : libtrace_uint("key", strtoull(text, NULL, 0));

	value.type = *word == 'p' ? LIBTRACE_VALUE_POINTER : value.type;
	libtrace_send(action, name, &value, *word != '-');
}

static void recurse(long depth)
{
	libtrace_begin(depth % 2 ? "odd" : "even", NULL, 0);
	for (int i = 0; i < 2 && depth; i++)
		recurse(depth - 1);
	libtrace_end(NULL, 0);
}

static void repeat(long count, const char *format, bool as_counters)
{
	for (long i = 0; i < count; i++) {
		struct libtrace_value value = libtrace_int("key", i);
		char name[64];

		snprintf(name, sizeof(name), format, i);
		libtrace_send(as_counters ? LIBTRACE_EMIT_COUNTER : LIBTRACE_EMIT_BEGIN, name, &value, 1);
		if (!as_counters)
			libtrace_end(NULL, 0);
	}
}

int main(int argc, char **argv)
{
	for (char **step = argv + 1; step < argv + argc; step += 2) {
		const char *what = step[0];
		long number = strtol(step[1], NULL, 10);

		if (!strcmp(what, "pop")) {
			call_nvtx(POP, step[1], NULL);
		} else if (!strcmp(what, "end")) {
			send(LIBTRACE_EMIT_END, NULL, step[1]);
		} else if (!strcmp(what, "recurse")) {
			recurse(number);
		} else if (!strcmp(what, "work")) {
			((void (*)(int64_t, bool))dlsym(RTLD_DEFAULT, "fake_clock_advance"))(number, true);
		} else {
			if (!strcmp(what, "begin"))
				send(LIBTRACE_EMIT_BEGIN, step[1], step[2]);
			else if (!strcmp(what, "values") || !strcmp(what, "counters"))
				repeat(number, step[2], *what == 'c');
			else
				call_nvtx(*what == 'p' ? PUSH : MARK, step[1], step[2]);
			step++;
		}
	}
	return 0;
}
