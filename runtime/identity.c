#include "runtime/identity.h"

#include "common/launchers.h"
#include "runtime/capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
	/* In /proc/PID/stat, counted from the name. */
	FIELD_PARENT = 2,
	FIELD_START_TIME = 20
};

static uint64_t stat_field(const char *status, int number)
{
	const char *field = strrchr(status, ')');

	for (int i = 0; field && i < number; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

struct birth identity_birth(pid_t pid)
{
	char path[32] = "/proc/self/stat";
	char status[384];

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
	read_small_file(path, status, sizeof(status));
	return (struct birth){stat_field(status, FIELD_START_TIME) << BIRTH_PID_BITS |
				      strtoull(status, NULL, 10),
			      (pid_t)stat_field(status, FIELD_PARENT)};
}

uint64_t identity_clock(const char *boot_id)
{
	char offsets[128];

	/* The first line is the monotonic clock's. A namespace's own number is soon used again. */
	read_small_file("/proc/self/timens_offsets", offsets, sizeof(offsets));
	offsets[strcspn(offsets, "\n")] = '\0';
	return boot_id[0] ? hash_text(offsets, hash_text(boot_id, 0)) : 0;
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
