#include "runtime/identity.h"

#include "runtime/capture.h"
#include "runtime/origin.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static bool number_from(const char *variable, uint64_t *number)
{
	const char *text = origin_getenv(variable);

	return text && parse_count(span_of(text), number) && *number <= INT32_MAX;
}

struct rank identity_rank(void)
{
	/* Most specific first: torchrun under srun has a rank from each. */
	static const char launchers[][2][24] = {{"RANK", "WORLD_SIZE"},
						{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
						{"PMI_RANK", "PMI_SIZE"},
						{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
						{"SLURM_PROCID", "SLURM_NTASKS"}};
	struct rank rank = {0};

	for (size_t i = 0; i < COUNT_OF(launchers) && !rank.known; i++) {
		rank.known = number_from(launchers[i][0], &rank.number);
		if (rank.known && !number_from(launchers[i][1], &rank.world_size))
			rank.world_size = 0;
	}
	return rank;
}

pid_t identity_tid(void)
{
	clockid_t clock;

	/* The kernel's name for a thread's CPU clock is its inverted id above three flag bits. */
	return pthread_getcpuclockid(pthread_self(), &clock) ? (pid_t)syscall(SYS_gettid) : ~(clock >> 3);
}

bool identity_is_vfork_child(void)
{
	return identity_tid() != (pid_t)syscall(SYS_gettid);
}

void identity_file_name(char name[IDENTITY_NAME_BYTES])
{
	struct utsname system = {0};

	uname(&system);
	snprintf(name, IDENTITY_NAME_BYTES, "%.32s-%.48s-%d-%012llx", program_invocation_short_name,
		 system.nodename, (int)capture_facts.pid, (unsigned long long)(capture_id() >> 16));
	for (char *c = name; *c; c++)
		if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.", *c) ||
		    (c == name && strchr("-.", *c)))
			*c = '_';
}
