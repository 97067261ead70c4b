/*
 * Starts workers and changes its environment as its arguments spell out.
 *
 *	mark NAME | set NAME VALUE | unset NAME
 *	fork ... end	a child runs the steps between, and is waited for
 *	churn		unmaps a variable's text while it is still in the environment
 *	filter		from now on, the kernel kills this process for process_vm_readv()
 *	wait		prints "waiting" and reads a line
 *	_exit
 *	vanish		ends as _exit() does, but unseen
 */
#include "roctx.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* What a collector may find at the wrong moment stays so for good. */
static void churn(void)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	putenv(strcpy(page, "GONE=1"));
	mprotect(page, 4096, PROT_NONE);
}

static void filter(void)
{
	struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
				     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
				     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
				     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}))
		abort();
}

/* The parent goes on after the child's `end`. */
static char **after_fork(char **step)
{
	int status;

	if (!fork())
		return step;
	if (wait(&status) < 0 || status)
		abort();
	for (int depth = 1; depth; step++)
		depth += !strcmp(*step, "fork") - !strcmp(*step, "end");
	return step;
}

int main(int argc, char **argv)
{
	char **step = argv + 1;

	(void)argc;
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (const char *verb; (verb = *step++) && strcmp(verb, "end") != 0;) {
		if (!strcmp(verb, "mark")) {
			roctxMarkA(*step++);
		} else if (!strcmp(verb, "set")) {
			setenv(step[0], step[1], 1);
			step += 2;
		} else if (!strcmp(verb, "unset")) {
			unsetenv(*step++);
		} else if (!strcmp(verb, "fork")) {
			step = after_fork(step);
		} else if (!strcmp(verb, "churn")) {
			churn();
		} else if (!strcmp(verb, "filter")) {
			filter();
		} else if (!strcmp(verb, "wait")) {
			puts("waiting");
			getchar();
		} else if (!strcmp(verb, "_exit")) {
			_exit(0);
		} else if (!strcmp(verb, "vanish")) {
			syscall(SYS_exit_group, 0);
		} else {
			abort();
		}
	}
	return 0;
}
