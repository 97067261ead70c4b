/*
 * _exit() runs no handler, so the rings stay behind as after a kill. These exports leave the status with
 * them, which tells a worker that has finished from one that has died. Any thread, a signal handler, or a
 * child of vfork(): nothing here takes a lock or calls the loader.
 *
 * Rebinding slots instead would make every process search its objects as it starts. Every C library defines
 * these names, in one version, so no program can be misled by finding them.
 */
#include "preload/hook/binding.h"
#include "preload/hook/calls.h"
#include "preload/record/producer.h"
#include "runtime/capture.h"

#include <sys/syscall.h>
#include <unistd.h>

/* The C library ends the search, and what precedes it in the list came with the program, and so stays. */
static void *next_definition(const char *name)
{
	const struct link_map *map = _r_debug.r_map;
	void *found = NULL;

	while (map && map->l_ld != _DYNAMIC)
		map = map->l_next;
	while (map && !found && (map = map->l_next))
		found = binding_in(map, name, NULL);
	return found;
}

static __attribute__((noreturn)) void leave(const char *name, int status)
{
	void (*next)(int) = (void (*)(int))next_definition(name);

	producer_record_last_name();
	capture_note_immediate_exit(status);
	if (next)
		next(status);
	for (;;)
		syscall(SYS_exit_group, status);
}

void _exit(int status) /* NOLINT: the C library names it */
{
	leave("_exit", status);
}

void _Exit(int status) /* NOLINT: the same */
{
	leave("_Exit", status);
}
