#include "collector/process_counters.h"

#include "runtime/capture.h"
#include "runtime/say.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __x86_64__
#define FREQUENCY_PATH "/proc/cpuinfo"
#else
#define FREQUENCY_PATH "/sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq"
#endif

enum {
	READ_BYTES = 4096
};

static void add_reading(struct process_counters *counters, enum category category, const char *key,
			uint64_t value)
{
	const char *name = category_name(category);
	struct arg arg = arg_unsigned(key, value);
	struct entry entry = {.kind = RECORD_COUNTER,
			      .channel = (uint8_t)category,
			      .name = name,
			      .name_bytes = strlen(name),
			      .args = &arg,
			      .arg_count = 1};

	if (counters->categories & CATEGORY_BIT(category))
		ring_append(&counters->ring, &entry, 0, 0);
}

/* The file's present contents; empty if they cannot be had. */
static const char *read_afresh(struct held_file *file, struct buffer *text)
{
	int fd = file->inode ? held_descriptor(file) : -EBADF;
	ssize_t size = 1;

	/* Once the program has closed it, a file of /proc may come back as another inode. */
	if (fd < 0 && file->inode && !held_open(file, O_RDONLY, 0))
		fd = file->fd;
	for (text->size = 0; size; text->size += (size_t)size) {
		if (fd < 0 || buffer_reserve(text, READ_BYTES))
			return "";
		size = pread(fd, text->bytes + text->size, READ_BYTES, (off_t)text->size);
		if (size < 0)
			return "";
	}
	text->bytes[text->size] = '\0';
	return (const char *)text->bytes;
}

/* 0 if there is no such line. */
static uint64_t bytes_after(const char *status, const char *title)
{
	const char *line = strstr(status, title);

	return line ? strtoull(line + strlen(title), NULL, 10) << 10 : 0;
}

/* Returns the peak, or 0: the kernel gives no sizes once the main thread has left. */
static uint64_t read_memory(struct process_counters *counters)
{
	const char *status = read_afresh(&counters->memory, &counters->text);
	uint64_t virtual_bytes = bytes_after(status, "\nVmSize:");

	if (!virtual_bytes)
		return 0;
	add_reading(counters, CATEGORY_PROCESS_VIRTUAL_MEMORY, "bytes", virtual_bytes);
	add_reading(counters, CATEGORY_PROCESS_RESIDENT_MEMORY, "bytes", bytes_after(status, "\nVmRSS:"));
	return bytes_after(status, "\nVmHWM:");
}

/* getrusage() keeps the peak of whatever ran before an exec, so its figure is ours only if it has risen. */
static void add_peak(struct process_counters *counters, uint64_t peak_bytes, const struct rusage *usage)
{
	uint64_t usage_bytes = (uint64_t)usage->ru_maxrss << 10;

	counters->first_usage_bytes = counters->first_usage_bytes ?: usage_bytes;
	if (!peak_bytes && usage_bytes > counters->first_usage_bytes)
		peak_bytes = usage_bytes;
	if (peak_bytes > counters->peak_bytes)
		counters->peak_bytes = peak_bytes;
	if (counters->peak_bytes)
		add_reading(counters, CATEGORY_PROCESS_MEMORY_HWM, "bytes", counters->peak_bytes);
}

static uint64_t ns_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void read_usage(struct process_counters *counters, uint64_t peak_bytes)
{
	struct rusage usage;

	if (getrusage(RUSAGE_SELF, &usage))
		return;
	add_peak(counters, peak_bytes, &usage);
	add_reading(counters, CATEGORY_PROCESS_CONTEXT_SWITCH, "count", usage_context_switches(&usage));
	add_reading(counters, CATEGORY_PROCESS_PAGE_FAULT, "count", usage_page_faults(&usage));
	add_reading(counters, CATEGORY_PROCESS_USER_CPU_TIME, "ns", ns_of(usage.ru_utime));
	add_reading(counters, CATEGORY_PROCESS_KERNEL_CPU_TIME, "ns", ns_of(usage.ru_stime));
}

/* 0 if the kernel does not tell. */
static uint64_t read_mhz(struct process_counters *counters)
{
	const char *text = read_afresh(&counters->frequency, &counters->text);
#ifdef __x86_64__
	uint64_t sum = 0;
	uint64_t cpus = 0;

	for (; (text = strstr(text, "\ncpu MHz")) && (text = strchr(text, ':')); cpus++)
		sum += strtoull(text + 1, NULL, 10);
	return cpus ? sum / cpus : 0;
#else
	return strtoull(text, NULL, 10) / 1000;
#endif
}

void process_counters_read(struct process_counters *counters)
{
	struct ring_set *set = counters->ring.set;
	uint64_t mhz;

	if (!counters->interval_ns || atomic_load(&set->pool->page->paused_tick))
		return;
	/* Not at the start, so that the program's first thread is number 1. */
	if (!counters->ring.state.serial)
		counters->ring.state.serial = atomic_fetch_add(&set->threads_attached, 1) + 1;
	read_usage(counters, read_memory(counters));
	mhz = read_mhz(counters);
	if (mhz)
		add_reading(counters, CATEGORY_CPU_FREQUENCY, "mhz", mhz);
}

static void hold(struct held_file *file, const char *path)
{
	strcpy(file->path, path);
	held_open(file, O_RDONLY, 0);
}

struct ring *process_counters_start(struct process_counters *counters, const struct capture_facts *facts,
				    struct ring_set *set)
{
	if (!settings_want_counters(&facts->settings))
		return NULL;
	counters->categories = facts->settings.categories & CATEGORIES_OF_PROCESS;
	counters->interval_ns = NS_PER_SECOND / facts->settings.readings_per_second;
	if (counters->categories &
	    (CATEGORY_BIT(CATEGORY_PROCESS_RESIDENT_MEMORY) | CATEGORY_BIT(CATEGORY_PROCESS_VIRTUAL_MEMORY) |
	     CATEGORY_BIT(CATEGORY_PROCESS_MEMORY_HWM)))
		hold(&counters->memory, "/proc/self/status");
	if (counters->categories & CATEGORY_BIT(CATEGORY_CPU_FREQUENCY)) {
		hold(&counters->frequency, FREQUENCY_PATH);
		if (!read_mhz(counters))
			say("cpu_frequency is not recorded: %s gives none", FREQUENCY_PATH);
	}
	for (unsigned category = 0; category < CATEGORY_COUNT; category++)
		if (counters->categories & CATEGORY_BIT(category))
			set->pool->page->channels[category].category = (uint8_t)category;
	counters->ring.set = set;
	counters->ring.holds_counters = true;
	counters->ring.state.tid = (uint32_t)facts->pid;
	return &counters->ring;
}
