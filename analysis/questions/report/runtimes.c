/* The pass that topic.h tells of: which event is for which topic. */
#include "analysis/model/clocks.h"
#include "analysis/model/pass.h"
#include "analysis/questions/report/topic.h"
#include "common/parse.h"

#include <fnmatch.h>

static const struct topic *const topics[] = {&topic_mpi_time, &topic_messages, &topic_regions, &topic_locks,
					     &topic_files};

/* The first row that fits counts. */
static const struct {
	enum category category;
	unsigned roles;
	const char *glob;
} meanings[] = {
	{CATEGORY_MPI, ROLE_MPI | ROLE_MPI_INIT, "MPI_Init?(_thread)"},
	{CATEGORY_MPI, ROLE_MPI | ROLE_MPI_FINALIZE, "MPI_Finalize"},
	{CATEGORY_MPI, ROLE_MPI | ROLE_FILE | ROLE_READ, "MPI_File_?(i)read*"},
	{CATEGORY_MPI, ROLE_MPI | ROLE_FILE | ROLE_WRITE, "MPI_File_?(i)write*"},
	{CATEGORY_MPI, ROLE_MPI | ROLE_FILE, "MPI_File_*"},
	{CATEGORY_MPI, ROLE_MPI, "*"},
	{CATEGORY_OMPT, ROLE_PARALLEL, "parallel"},
	{CATEGORY_OMPT, ROLE_TASK, "task"},
	{CATEGORY_OMPT, ROLE_TEAM_WAIT | ROLE_LOCK, "@(critical|lock)"},
	{CATEGORY_OMPT, ROLE_TEAM_WAIT | ROLE_BARRIER, "barrier"},
	{CATEGORY_OMPT, ROLE_TEAM_WAIT, "@(ordered|taskwait|taskgroup)"},
	{CATEGORY_OMPT, ROLE_PART, ""},
	{CATEGORY_PTHREAD, ROLE_LOCK, "*lock"},
	{CATEGORY_PYTHON_RUNTIME, ROLE_LOCK, "GIL wait"},
	{CATEGORY_IO, ROLE_FILE | ROLE_READ, "*@(read|recv)*"},
	{CATEGORY_IO, ROLE_FILE | ROLE_WRITE, "*@(write|send|copy|splice)*"},
	{CATEGORY_IO, ROLE_FILE | ROLE_STREAM, "f@(open|flush|close)*"},
	{CATEGORY_IO, ROLE_FILE, "*"},
};

struct share {
	const struct libtrace_process *process;
	void *states[COUNT_OF(topics)];
};

static unsigned roles_named(const char *category, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (!strcmp(category, category_name(meanings[i].category)) &&
		    !fnmatch(meanings[i].glob, name, FNM_EXTMATCH))
			return meanings[i].roles;
	return 0;
}

unsigned roles_of(const struct libtrace_event *range)
{
	if (!range->label->memo)
		range->label->memo = (void *)(uintptr_t)(ROLE_KNOWN | roles_named(range->label->category,
										  recorded_name(range).text));
	return (unsigned)(uintptr_t)range->label->memo;
}

static void end_process(struct share *share)
{
	for (size_t i = 0; i < COUNT_OF(topics) && share->process; i++)
		if (topics[i]->end_process)
			topics[i]->end_process(share->states[i], share->process);
}

static int visit(const struct libtrace_event *event, void *context)
{
	unsigned roles = event->type == LIBTRACE_LINK_END ? ROLE_LINK_END : roles_of(event);
	struct share *share = context;

	if (roles == ROLE_KNOWN || event->flags & (LIBTRACE_ASYNC | LIBTRACE_FORWARDED))
		return 0;
	if (event->process != share->process)
		end_process(share);
	share->process = event->process;
	for (size_t i = 0; i < COUNT_OF(topics); i++)
		if (topics[i]->roles & roles)
			topics[i]->take(share->states[i], event, roles);
	return 0;
}

static void begin(void *context, const struct pass *pass)
{
	struct share *share = context;

	for (size_t i = 0; i < COUNT_OF(topics); i++)
		topics[i]->begin(share->states[i] = allocate(1, topics[i]->bytes), pass->context);
}

static int merge(void *whole, void *context)
{
	struct share *share = context;

	end_process(share);
	for (size_t i = 0; i < COUNT_OF(topics); i++)
		topics[i]->merge(((struct share *)whole)->states[i], share->states[i]);
	return 0;
}

static void release(void *context)
{
	struct share *share = context;

	for (size_t i = 0; i < COUNT_OF(topics); i++) {
		topics[i]->release(share->states[i]);
		free(share->states[i]);
	}
}

static bool has_topics(const struct summary *summary)
{
	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (summary->categories & CATEGORY_BIT(meanings[i].category))
			return true;
	return false;
}

static void show_clocks(const struct report *report)
{
	SCOPED char *sentence = clocks_sentence(report->reader);
	const struct libtrace_process *process;
	struct table *fields;
	int64_t error_ns = 0;

	if (!sentence)
		return;
	for (size_t i = 0; error_ns >= 0 && (process = libtrace_process_at(report->reader, i)); i++)
		if (process->rank >= 0)
			error_ns = process->timeline_error_ns < 0 ? -1
								  : MAX(error_ns, process->timeline_error_ns);
	answer_say(report->answer, "%s", sentence);
	fields = fields_new(report->answer, TABLE_PLAIN);
	row_add(fields, NULL, "error_ns", known_if(error_ns >= 0, value_duration(error_ns)));
	row_add(fields, NULL, "what", value_text(sentence));
	row_end_line(report->answer->fields);
	answer_field(report->answer, "clocks", value_fields(fields));
}

int report_runtimes(const struct report *report)
{
	const struct pass pass = {.types = LIBTRACE_RANGE | LIBTRACE_LINK_END,
				  .order = PASS_BY_RANK,
				  .context = report,
				  .visit = visit,
				  .share = {sizeof(struct share), begin, merge, release}};
	struct share whole;
	int result;

	if (report->request->is_brief || report->answer->format > FORMAT_JSON ||
	    !has_topics(&report->summary))
		return 0;
	result = pass_gather(report->reader, pass, &whole);
	for (size_t i = 0; i < COUNT_OF(topics) && !result; i++)
		topics[i]->show(whole.states[i], report);
	show_clocks(report);
	release(&whole);
	return result;
}
