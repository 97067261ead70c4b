#include "analysis/reader/control.h"

#include "analysis/reader/recovery.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct posted_request {
	struct process_page *page;
	uint32_t ticket;
};

/* Tickets wrap. */
static bool has_reached(uint32_t word, uint32_t ticket)
{
	return (int32_t)(word - ticket) >= 0;
}

/* Each access is sequentially consistent, so a collector that sees the wake sees the request. */
static uint32_t post(struct process_page *page, unsigned request)
{
	uint32_t ticket = atomic_fetch_add(&page->control[CONTROL_TICKET], 1) + 1;
	uint32_t seen = atomic_load(&page->control[request]);

	/* Another command may have posted a later ticket, which then stands for both. */
	while (!has_reached(seen, ticket) &&
	       !atomic_compare_exchange_weak(&page->control[request], &seen, ticket))
		;
	atomic_store(&page->wake, WAKE_PENDING);
	syscall(SYS_futex, &page->wake, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	return ticket;
}

/* OUTCOME_SILENT if the request is posted. */
static enum control_outcome ask(const struct trace *trace, unsigned request, struct posted_request *posted)
{
	struct process_page copy;
	void *page;
	int fd;

	if (trace->process.clean_exit || (trace->process.immediate_exit >= 0 && !trace->process.live))
		return OUTCOME_ENDED;
	if (trace->process.state_unknown && trace->has_rings)
		return OUTCOME_NO_RINGS;
	if (!trace->process.live && (trace->has_rings || trace->flags & FILE_RINGS_FOLDED))
		return OUTCOME_DEAD;
	fd = rings_open(trace, trace->ring_path, O_RDWR, &copy);
	if (fd < 0)
		return errno == EACCES || errno == EPERM || errno == EROFS ? OUTCOME_DENIED
									   : OUTCOME_NO_RINGS;
	page = mmap(NULL, sizeof(copy), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (page == MAP_FAILED)
		return OUTCOME_NO_RINGS;
	*posted = (struct posted_request){page, post(page, request)};
	return OUTCOME_SILENT;
}

static bool answers_in_time(const struct posted_request *posted, uint64_t deadline_ns)
{
	struct timespec deadline = timespec_of(deadline_ns);
	_Atomic uint32_t *word = &posted->page->control[CONTROL_ANSWERED];
	uint32_t seen;

	while (!has_reached(seen = atomic_load(word), posted->ticket))
		if (syscall(SYS_futex, word, FUTEX_WAIT_BITSET, seen, &deadline, NULL,
			    FUTEX_BITSET_MATCH_ANY) &&
		    errno != EAGAIN && errno != EINTR)
			return has_reached(atomic_load(word), posted->ticket);
	return true;
}

static enum control_outcome why_silent(const struct trace *trace)
{
	if (access(trace->ring_path, F_OK))
		return OUTCOME_ENDED;
	return tolower(state_in_proc(trace)) == 't' ? OUTCOME_STOPPED : OUTCOME_SILENT;
}

int control_request(struct libtrace_reader *reader, unsigned request, uint64_t timeout_ns,
		    enum control_outcome *outcomes)
{
	struct posted_request *posted = calloc(reader->trace_count, sizeof(*posted));
	uint64_t deadline_ns;

	if (!posted)
		return reader_fail(reader, "out of memory");
	for (size_t i = 0; i < reader->trace_count; i++)
		outcomes[i] = ask(reader->traces[i], request, &posted[i]);
	if (__builtin_add_overflow(clock_ns(CLOCK_MONOTONIC), timeout_ns, &deadline_ns))
		deadline_ns = UINT64_MAX;
	for (size_t i = 0; i < reader->trace_count; i++) {
		if (!posted[i].page)
			continue;
		if (!answers_in_time(&posted[i], deadline_ns))
			outcomes[i] = why_silent(reader->traces[i]);
		else if (request == CONTROL_SNAPSHOT && !reader->traces[i]->is_flight)
			outcomes[i] = OUTCOME_NOTED;
		else
			outcomes[i] = OUTCOME_ANSWERED;
		munmap(posted[i].page, sizeof(struct process_page));
	}
	free(posted);
	return 0;
}

struct process_state control_state(const struct libtrace_reader *reader, size_t process)
{
	const struct trace *trace = reader->traces[process];
	struct process_state state = {.now_ns = trace->process.last_ns};
	struct process_page page;
	int fd = trace->process.live ? rings_open(trace, trace->ring_path, O_RDONLY, &page) : -1;
	const struct clock_triple *clock;
	uint64_t now_ns;

	if (fd < 0)
		return state;
	close(fd);
	/* By way of the wall clock, since its monotonic one may be that of another time namespace. */
	clock = &page.lines[page.current_line % 2].newer;
	now_ns = clock->monotonic_ns + (uint64_t)clock_ns(CLOCK_REALTIME) - clock->wall_ns;
	if (now_ns < 1ULL << 61 && (int64_t)now_ns > state.now_ns)
		state.now_ns = (int64_t)now_ns;
	state.paused = page.paused_tick;
	return state;
}

void control_watch(struct libtrace_reader *reader, size_t process, int64_t from_ns, int64_t now_ns)
{
	struct trace *trace = reader->traces[process];

	trace->times.from_ns = from_ns;
	trace->async_from_ns = from_ns - ASYNC_LOOK_BACK_NS;
	if (!trace->process.live)
		return;
	trace->process.last_ns = now_ns;
	/* These name the open ranges, however long their threads have been idle. */
	for (size_t i = 0; i < trace->chunk_count; i++)
		if (trace->chunks[i].in_memory && trace->chunks[i].offset >= trace->appendable_bytes)
			trace->chunks[i].last_ns = (uint64_t)now_ns;
}
