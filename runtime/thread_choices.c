#include "runtime/thread_choices.h"

#include "runtime/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	FIELDS_FROM_NAME_TO_START = 20 /* in /proc's `stat` */
};

/* When the thread began, in hundredths of a second; 0 if /proc does not say. */
static uint64_t birth_of(uint32_t tid)
{
	struct undisturbed saved;
	char path[48];
	char text[512];
	const char *field;

	snprintf(path, sizeof(path), "/proc/self/task/%u/stat", tid);
	undisturbed_begin(&saved);
	read_small_file(path, text, sizeof(text));
	undisturbed_end(&saved);
	field = strrchr(text, ')');
	for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

struct thread_choice *thread_choices_find(struct thread_choices *choices, uint32_t tid)
{
	for (size_t i = 0; i < choices->count; i++)
		if (choices->items[i].tid == tid)
			return &choices->items[i];
	return NULL;
}

static void drop(struct thread_choices *choices, struct thread_choice *choice)
{
	*choice = choices->items[--choices->count];
}

/* Those of dead threads, and of threads that have come back to agree with the process. */
static void drop_needless(struct thread_choices *choices, bool process_paused)
{
	pid_t pid = getpid();

	for (size_t i = choices->count; i-- > 0;) {
		struct thread_choice *choice = &choices->items[i];

		if (choice->ending || choice->view.paused == process_paused ||
		    (syscall(SYS_tgkill, pid, choice->tid, 0) && errno == ESRCH))
			drop(choices, choice);
	}
}

struct thread_choice *thread_choices_add(struct thread_choices *choices, uint32_t tid,
					 struct window_view process)
{
	if (choices->count == THREAD_CHOICES_MAX)
		drop_needless(choices, process.paused);
	if (choices->count == THREAD_CHOICES_MAX)
		return NULL;
	choices->items[choices->count] = (struct thread_choice){tid, false, birth_of(tid), process};
	return &choices->items[choices->count++];
}

/* A thread that never made a traced call does not tell of its end, so only its birth sets it apart. */
static bool is_of_earlier_thread(const struct thread_choice *choice)
{
	uint64_t born = choice->born ? birth_of(choice->tid) : 0;

	return choice->ending || (born && born != choice->born);
}

void thread_choices_drop_inherited(struct thread_choices *choices, uint32_t tid)
{
	struct thread_choice *choice = thread_choices_find(choices, tid);

	if (choice && is_of_earlier_thread(choice))
		drop(choices, choice);
}
