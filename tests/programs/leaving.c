/*
 * A run that ends with status 0, though one of its process images does not end by returning from main.
 *
 *	leaving exec		execs itself inside a range
 *	leaving PARENT WHERE HOW	forks a worker
 *		PARENT	traced | untraced: whether the parent makes a traced call
 *		WHERE	busy | async | idle: the worker ends inside a pushed range, a started one, or none
 *		HOW	_exit | exit | kill | term | abort; `exit` gives a status of 1
 */
#include "roctx.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void work(const char *where, const char *how)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	roctxRangePushA("step");
	roctxRangePop();
	if (!strcmp(where, "busy"))
		roctxRangePushA("serve");
	if (!strcmp(where, "async"))
		roctxRangeStartA("serve");
	if (!strcmp(how, "_exit"))
		_exit(0);
	if (!strcmp(how, "exit"))
		exit(1);
	if (strcmp(how, "abort") != 0)
		raise(strcmp(how, "kill") ? SIGTERM : SIGKILL);
	abort();
}

int main(int argc, char **argv)
{
	int traced = argc < 2 || strcmp(argv[1], "untraced") != 0;

	if (traced)
		roctxRangePushA("step");
	if (argc == 2)
		return execl(argv[0], argv[0], NULL);
	if (argc == 4 && !fork())
		work(argv[2], argv[3]);
	wait(NULL);
	if (traced)
		roctxRangePop();
	return 0;
}
