#include "analysis/export/arrows.h"

#include "analysis/util/message.h"
#include "analysis/util/units.h"

enum {
	AT_ENTRY_NS = 2 /* a thread's times are made to rise, so an end may follow its push by so much */
};

struct drawing {
	const struct timeline *timeline;
	arrow_writer write;
	void *context;
	struct arrow last;
	uint64_t backwards;
};

static struct arrow_end end_at(const struct drawing *drawing, const struct libtrace_link_side *side,
			       int64_t ts_ns)
{
	const struct libtrace_event event = {.process = side->process, .ts_ns = ts_ns};

	return (struct arrow_end){side->process, side->tid, timeline_ns(drawing->timeline, &event), false};
}

/* At a range's last instant, a viewer would put the slice after the range. */
static struct arrow_end end_apart(const struct drawing *drawing, const struct libtrace_link_side *side)
{
	bool at_exit = side->range_dur_ns && side->ts_ns >= side->range_ns + side->range_dur_ns;
	struct arrow_end end = end_at(drawing, side, side->ts_ns - at_exit);

	end.needs_slice = true;
	return end;
}

static bool is_same_slice(const struct arrow_end *a, const struct arrow_end *b)
{
	return a->process == b->process && a->tid == b->tid && a->ns == b->ns;
}

/*
 * A call of a runtime is there for its links; a program's own range only happens to lie around one. A task's
 * range is not on its thread's track.
 */
static bool is_call(const struct libtrace_link *link, const struct libtrace_link_side *side)
{
	return *side->category &&
	       !(link->type == LIBTRACE_LINK_TASK && link->scope == LIBTRACE_TASK_RANGE_SCOPE) &&
	       (link->type <= LIBTRACE_LINK_COLLECTIVE || side->ts_ns - side->range_ns <= AT_ENTRY_NS);
}

static int draw(const struct libtrace_link *link, void *context)
{
	struct drawing *drawing = context;
	const struct libtrace_link_side *from = link->from;
	const struct libtrace_link_side *to = link->to;
	struct arrow arrow = {libtrace_link_type_name(link->type),
			      is_call(link, from) ? end_at(drawing, from, from->range_ns)
						  : end_apart(drawing, from),
			      end_at(drawing, to, to->range_ns)};

	if (!is_call(link, to) || arrow.to.ns <= arrow.from.ns)
		arrow.to = end_apart(drawing, to);
	if (end_at(drawing, to, to->ts_ns).ns < arrow.from.ns) {
		drawing->backwards++;
		return 0;
	}
	arrow.to.ns = arrow.to.ns > arrow.from.ns ? arrow.to.ns : arrow.from.ns;
	/* The effects of one cause come one after another. */
	arrow.from.needs_slice &= !is_same_slice(&arrow.from, &drawing->last.from);
	arrow.to.needs_slice &= !is_same_slice(&arrow.to, &drawing->last.to);
	drawing->last = arrow;
	return drawing->write(&arrow, drawing->context);
}

int arrows_draw(struct libtrace_reader *reader, const struct timeline *timeline, arrow_writer write,
		void *context)
{
	struct drawing drawing = {.timeline = timeline, .write = write, .context = context};
	int result = timeline_read_links(timeline, reader, draw, &drawing);

	if (drawing.backwards)
		warn("links without an arrow, since by their hosts' clocks they end before they begin: %s",
		     human_count(drawing.backwards).text);
	return result;
}
