/* timed_forks N: a timer's handler calls _Fork N times in a recording loop. Each child records, and returns.
 */
#include "roctx.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t _Fork(void) __attribute__((weak)); /* NOLINT: glibc has it from 2.34 */

static volatile sig_atomic_t forks_left;
static volatile sig_atomic_t in_child;

static void pair(const char *name)
{
	roctxRangePushA(name);
	roctxRangePop();
}

static void set_timer(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20 + forks_left % 50}, NULL);
}

static void make_child(int signal_number)
{
	pid_t pid = _Fork();
	int status;

	(void)signal_number;
	if (!pid) {
		in_child = 1;
		pair("handler");
	} else if (waitpid(pid, &status, 0) != pid || status) {
		_exit(1);
	} else if (--forks_left) {
		set_timer();
	}
}

int main(int argc, char **argv)
{
	forks_left = (int)strtol(argv[argc - 1], NULL, 10);
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = make_child}, NULL);
	set_timer();
	while (forks_left && !in_child)
		pair("loop");
	if (in_child)
		pair("returned");
	return 0;
}
