#include "capture.h"

#include "libtrace/links.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

int __real_open(const char *path, int flags, ...);

/* A trace says where its rings are, and a mutated one could name any file on the machine. */
int __wrap_open(const char *path, int flags, mode_t mode)
{
	if (!strcmp(path, CAPTURE_TRACE) || !strcmp(path, CAPTURE_RING))
		return __real_open(path, flags, mode);
	errno = ENOENT;
	return -1;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	assert(setlocale(LC_CTYPE, "C.UTF-8"));
	return 0;
}

void capture_write(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0600);

	assert(write(fd, bytes, size) == (ssize_t)size && !ftruncate(fd, (off_t)size));
	close(fd);
}

static void check_text(const char *text)
{
	assert(mbstowcs(NULL, text, 0) != (size_t)-1);
}

static void check_warning(const char *message, void *unused)
{
	(void)unused;
	check_text(message);
}

static int check_event(const struct libtrace_event *event, void *unused)
{
	bool is_lone_async_end = event->flags & LIBTRACE_ASYNC &&
				 (event->flags & LIBTRACE_OPEN || event->type == LIBTRACE_UNMATCHED);
	struct libtrace_args arg;

	(void)unused;
	check_text(event->label->category);
	check_text(event->label->name);
	check_text(event->label->source);
	check_text(event->thread_name);
	assert(event->dur_ns >= 0 && event->self_ns >= 0 && event->self_ns <= event->dur_ns);
	assert(event->depth <= OPEN_RANGES_MAX);
	assert(!event->depth == !event->parent || (is_lone_async_end && !event->depth));
	if (event->parent)
		check_text(event->parent->label->name);
	for (libtrace_args_begin(&arg, event); libtrace_args_next(&arg);) {
		check_text(arg.key);
		check_text(arg.text);
	}
	return 0;
}

static void check_side(const struct libtrace_link_side *side)
{
	check_text(side->category);
	check_text(side->name);
	assert(side->process && side->range_dur_ns >= 0);
}

static int check_link(const struct libtrace_link *link, void *unused)
{
	(void)unused;
	check_text(libtrace_link_type_name(link->type));
	check_side(link->from);
	check_side(link->to);
	return 0;
}

static void check_process(const struct libtrace_process *process)
{
	check_text(process->host);
	check_text(process->run_id);
	for (const char *const *word = process->command; *word; word++)
		check_text(*word);
	assert(process->first_ns <= process->last_ns);
}

void capture_read(void)
{
	struct libtrace_reader *reader = libtrace_reader_new();

	libtrace_on_warning(reader, check_warning, NULL);
	if (libtrace_open(reader, (const char *[]){CAPTURE_TRACE}, 1)) {
		assert(libtrace_error(reader)[0]);
		check_text(libtrace_error(reader));
	} else {
		for (size_t i = 0; i < libtrace_process_count(reader); i++)
			check_process(libtrace_process_at(reader, i));
		assert(!libtrace_read(reader, ~0U, check_event, NULL));
		assert(!libtrace_read_links(reader, check_link, NULL));
		assert(!libtrace_read_notes(reader, 0, check_event, NULL));
	}
	libtrace_reader_free(reader);
}
