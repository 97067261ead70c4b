/* What a capture lacks for a verdict, and what to record next. */
#include "analysis/questions/ranks/delays.h"
#include "analysis/questions/ranks/suspects.h"

#include <inttypes.h>
#include <math.h>

static char *silent_ranks(const struct job *job)
{
	struct rank_spans list = {0};

	for (size_t i = 0; i < job->set.count; i++)
		if (!job->ranks[i].standing)
			job_list_rank(&list, &job->ranks[i]);
	return list.text;
}

static char *busy_doubt(const struct job_rank *rank)
{
	SCOPED char *title = NULL;

	if (!rank->is_main_thread)
		return text_format(
			"the thread that speaks for rank %" PRId64
			" stands still, but the rank may be at work; ask again later, or see its other threads with `tracectl report`",
			rank->number);
	title = name_title(rank->open[0]->domain, rank->open[0]->name);
	return text_format(
		"rank %" PRId64
		" is in '%s', which no rank has finished yet, so it may be at work or stuck; ask again later, or record marks inside that range",
		rank->number, title);
}

static char *clocks_caveat(const struct job *job)
{
	SCOPED char *bound = isinf(job->delays->clock_error_ns)
				     ? text_copy("the messages do not bound how far the hosts' clocks differ")
				     : text_format("the hosts' clocks may differ by %s",
						   human_time(job->delays->clock_error_ns).text);

	return text_format(
		"%s, so waits for other hosts may be off by much of a round; record a run in which messages go both ways between the hosts, or with a barrier",
		bound);
}

char *job_doubt_text(const struct job *job)
{
	SCOPED char *subject = NULL;

	switch (job->doubt) {
	case DOUBT_NO_WAIT:
		return text_copy(
			"no rank was seen to wait for another; record a range around the collective, or around the call that blocks until it is done, and name it with --wait");
	case DOUBT_FURTHER_WAIT:
		subject = name_title(job->suspect->row.domain, job->suspect->row.name);
		return text_format("ranks also seem to wait in '%s'; name that with a further --wait",
				   subject);
	case DOUBT_WORK_IN_WAIT:
		return text_copy(
			"every rank spends so long in the wait that a slow one's work may hide there; record a range around the collective alone, and name it with --wait");
	case DOUBT_NOISE:
		return text_copy(
			"the delays are too few or too short to be told from noise; record more steps, or name a longer one with --step");
	case DOUBT_STANDSTILL:
		return text_format(
			"no rank has moved for %s, which may be a hang or a long phase; let it run longer%s",
			human_time(job->still_ns).text,
			job->calls_mpi ? "" : ", with a range around each collective that --wait names");
	case DOUBT_BUSY_RANK:
		return busy_doubt(job->busy);
	case DOUBT_SILENT_RANK:
		subject = silent_ranks(job);
		return text_format(
			"some ranks have no range (%s); record their steps too, or choose the others with --rank",
			subject);
	case DOUBT_UNSEEN_RANK:
		return text_format(
			"all these ranks spend much of their time waiting, perhaps for one that is not here; %s",
			job->has_unseen
				? "ask about all ranks, without --rank or --pid"
				: "record every rank, with WORLD_SIZE set so that a missing one shows");
	case DOUBT_LOSS:
		return gap_reason(job->loss);
	case DOUBT_NOT_AWAITED:
		return text_copy(
			"some ranks work longer than others, but no call was seen to wait for them; record every rank from start to end, or put a barrier where the job needs their results");
	case DOUBT_NO_LINKS:
		return text_copy(
			"some ranks work longer than others, but the capture does not say who waits for whom; record the category comm_data too");
	case DOUBT_NO_OVERLAP:
		return text_copy(
			"too few rounds were recorded on every rank; record all ranks over the same time");
	case DOUBT_IMPORTED:
		return text_copy(
			"Trace Event JSON does not say which MPI call waited for which; read the traces that it was exported from");
	case DOUBT_CLOCKS:
		return clocks_caveat(job);
	default:
		return NULL;
	}
}

/* Whether the job was killed, and no rank had recorded anything for a while because recording was off. */
static bool ended_unrecorded(const struct job *job)
{
	for (size_t i = 0; i < job->compared_count; i++) {
		const struct job_rank *rank = job->compared[i];

		if (job_rank_lives(rank) || job_rank_exited(rank) || rank->open_count ||
		    (double)(rank->process->alive_ns - rank->moved_ns) < JOB_IN_DOUBT_AFTER_NS)
			return false;
	}
	return job->has_cuts;
}

static char *mpi_caveat(const struct job *job)
{
	const struct delays *delays = job->delays;
	double paused_ns = 0;

	for (size_t i = 0; i < job->compared_count; i++)
		paused_ns = fmax(paused_ns, job->compared[i]->paused_ns);
	if (!delays->ends)
		return text_copy(
			"only the time in MPI was compared; to see who waits for whom, record the category comm_data too");
	if (delays_are_blurred(job))
		return clocks_caveat(job);
	if (ended_unrecorded(job))
		return text_copy(
			"the job was killed after recording had stopped, so a hang would not show; record it to its end");
	if (job->verdict == VERDICT_RANK && !calls_await_the_blamed(job))
		return text_copy(
			"the others need nothing from that rank: they finish early, and wait for it in MPI_Finalize");
	if (!job_has_rounds_enough(job))
		return text_copy(
			"the job is too short to show whether the delay recurs; record one of more steps");
	if (job->hiccup && job->verdict == VERDICT_NONE)
		return text_format(
			"rank %" PRId64
			" was once late by %s, %.0f%% of the job, and others waited; to see whether that recurs, record a longer run",
			job->hiccup->number, human_time(job->hiccup_ns).text,
			100 * job->hiccup_ns / job->length_ns);
	if (job->jitter_ns > LATE_FRACTION * job->length_ns)
		return text_format(
			"delays that came and went cost %s, and ranks that share cores delay each other like that; to tell, record a longer run with a core for each rank",
			human_time(job->jitter_ns).text);
	if (paused_ns > CLEAR_FRACTION * job->length_ns)
		return text_copy(
			"the pauses in loops of polls were taken as waiting; if the program works between its polls, record a range around that work");
	if (job->verdict == VERDICT_NONE && floor_of(job, ROLES_OF_WAITING) > MOST)
		return text_format(
			"even the busiest rank spends %.0f%% of a round in MPI, so the ranks take turns, or the time goes to their messages or to sharing cores; to see an imbalance, record a run with a core for each rank",
			100 * floor_of(job, ROLES_OF_WAITING));
	if (job->step == &job->beat && job->coverage < 1 - MOST && !job->hung)
		return text_format(
			"the rounds span only %.0f%% of the job, and the tables cover the rest; choose another part with --from and --to, or record a range around each step",
			100 * job->coverage);
	if ((double)delays->unpaired > CLEAR_FRACTION * (double)delays->ends)
		return text_format(
			"%.0f%% of the messages and collectives lack their other side, so waits are missing; record all ranks over the same time",
			100 * (double)delays->unpaired / (double)delays->ends);
	return NULL;
}

/* Missing ranks have a sentence of their own. */
char *job_caveat_text(const struct job *job)
{
	SCOPED char *reason = gap_reason(job->loss);

	if (reason && job->verdict > VERDICT_NONE && job->loss->kind != GAP_MISSING_RANKS)
		return text_format("this covers only the surviving rounds: %s", reason);
	return job->waits_in_mpi && job->verdict >= (job->hung ? VERDICT_RANK : VERDICT_NONE)
		       ? mpi_caveat(job)
		       : NULL;
}
