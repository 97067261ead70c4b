/* Whether a trace's process lives, has ended, or cannot be seen from here. */
#include "analysis/reader/recovery.h"

#include <errno.h>

/* A collector notes the time every second. The rest allows for a file system's caches and for two wall
 * clocks. */
#define LONGEST_SILENCE_NS (120 * (int64_t)NS_PER_SECOND)
#define BEAT_NS ((int64_t)NS_PER_SECOND)
/* One beat of the collector, and as long again for a busy machine. */
#define SHORTEST_SILENCE_NS (2 * BEAT_NS)

void check_circle(const struct trace *trace)
{
	if (trace->is_flight && !trace->has_circle && !trace_is_finished(trace) && !trace->process.live &&
	    !trace->process.state_unknown && !trace->process.has_status)
		reader_warn(trace->reader,
			    "%s: its latest history may be missing: no " CIRCLE_SUFFIX " file is beside it",
			    trace->file_path);
}

/* The earlier of two readings, so that neither a stepped wall clock nor a time namespace adds to its life. */
int64_t now_for(const struct libtrace_process *process)
{
	int64_t by_wall_ns = (int64_t)clock_ns(CLOCK_REALTIME) - process->wall_offset_ns;
	int64_t ns = (int64_t)clock_ns(CLOCK_MONOTONIC);

	return by_wall_ns < ns ? by_wall_ns : ns;
}

static int64_t silence_of(const struct libtrace_process *process)
{
	return (int64_t)clock_ns(CLOCK_REALTIME) - process->wall_offset_ns - process->alive_ns;
}

static uint64_t last_beat(const struct ring_copy *rings)
{
	return rings->page.lines[rings->page.current_line % 2].newer.monotonic_ns;
}

/*
 * A free lock shows that a process is dead only to its own kernel. From elsewhere, so does a ring file whose
 * clock has stopped. A container shares our kernel, but not its /dev/shm.
 */
static bool may_live_unseen(const struct trace *trace, const struct ring_copy *rings)
{
	const struct libtrace_process *process = &trace->process;
	int64_t silence_ns = silence_of(process);

	if (process->live || process->has_status || process->immediate_exit >= 0 ||
	    trace_is_finished(trace) || trace->lost_head || !trace->lineage.host)
		return false;
	/* Where the lock can be trusted, what lives on under its pid is a later image. */
	if ((!rings || trace->lineage.host != trace->reader->host) && state_in_proc(trace))
		return true;
	if (rings)
		return trace->rings_are_copied_live ||
		       (trace->is_elsewhere && silence_ns < LONGEST_SILENCE_NS);
	/* With our own name, it may have been this machine before it went down. */
	return trace->lineage.host != trace->reader->host ||
	       (trace->is_elsewhere && silence_ns < (int64_t)clock_ns(CLOCK_BOOTTIME));
}

void judge_life(struct trace *trace, const struct ring_copy *rings, int64_t now_ns)
{
	struct libtrace_process *process = &trace->process;

	process->clean_exit = trace->flags & FILE_CLEAN_EXIT;
	if (rings && rings->page.immediate_exit && !process->clean_exit) {
		process->immediate_exit = (int)(rings->page.immediate_exit & EXIT_STATUS_MASK);
		process->immediate_exit_tid = rings->page.immediate_exit >> EXIT_STATUS_BITS;
	}
	process->live = rings && rings->live && !process->clean_exit;
	trace->is_elsewhere = trace->lineage.boot ? trace->lineage.boot != trace->reader->boot
						  : trace->lineage.host != trace->reader->host;
	if (rings)
		trace_seen_alive(trace, last_beat(rings));
	if (process->live && !trace->is_elsewhere)
		trace_seen_alive(trace, (uint64_t)now_ns);
	process->state_unknown = may_live_unseen(trace, rings);
}

/* Whether its parent, or a later image of it, has ended, and it has shown no life since. */
static bool is_silent_since_kin_ended(const struct libtrace_reader *reader, const struct trace *trace)
{
	for (size_t i = 0; i < reader->trace_count; i++) {
		const struct trace *kin = reader->traces[i];
		bool is_image = trace->lineage.birth && kin->lineage.birth == trace->lineage.birth &&
				on_same_machine(kin, trace);

		if (!kin->process.live && !kin->process.state_unknown &&
		    (is_image || is_parent_of(kin, trace)) &&
		    trace->process.alive_ns - BEAT_NS <= kin->process.alive_ns)
			return true;
	}
	return false;
}

/* Waits for the beat that is due. `patience_ns` is shared, so that no host's clock can keep us for long. */
static bool misses_next_beat(struct trace *trace, int64_t *patience_ns)
{
	int64_t silence_ns = silence_of(&trace->process);
	int64_t ns = SHORTEST_SILENCE_NS - (silence_ns > 0 ? silence_ns : 0);
	struct ring_copy *rings;
	bool is_missed;

	ns = ns < *patience_ns ? ns : *patience_ns;
	if (ns > 0) {
		struct timespec left = {ns / (int64_t)NS_PER_SECOND, ns % (int64_t)NS_PER_SECOND};

		while (nanosleep(&left, &left) && errno == EINTR)
			continue;
		*patience_ns -= ns;
	}
	rings = rings_copy(trace);
	is_missed = rings && !rings->live && last_beat(rings) <= (uint64_t)trace->process.alive_ns;
	rings_free(rings);
	return is_missed;
}

/*
 * A pool's workers are terminated, so from elsewhere they look alive for minutes. One that fell silent with
 * its parent needs no such allowance: its own host's clock dates both. It may yet be a daemon that the parent
 * has only just left behind, which the next beat shows. `tracectl record` gives no verdict, and does not
 * wait.
 */
void traces_settle_lives(struct libtrace_reader *reader)
{
	int64_t patience_ns = SHORTEST_SILENCE_NS;

	for (size_t i = 0; i < reader->trace_count && !reader->recording.name; i++) {
		struct trace *trace = reader->traces[i];

		if (!trace->process.state_unknown || trace->lost_rings || trace->rings_are_copied_live ||
		    !trace->is_elsewhere || !is_silent_since_kin_ended(reader, trace))
			continue;
		reader->opening = trace;
		trace->process.state_unknown = !misses_next_beat(trace, &patience_ns);
		check_circle(trace);
		reader->opening = NULL;
	}
}
