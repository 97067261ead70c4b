/* An SQLite database; docs/exports.md describes its tables. */
#include "analysis/export/arg_text.h"
#include "analysis/export/export.h"
#include "analysis/export/timeline.h"
#include "analysis/model/events.h"
#include "analysis/model/nesting.h"
#include "analysis/model/time_order.h"
#include "analysis/render/destination.h"
#include "analysis/util/message.h"

#include <sqlite3.h>

#define EVENT_COLUMNS "process INTEGER REFERENCES processes, tid INTEGER, cat TEXT, name TEXT, ts_ns INTEGER"

/* No journal: the file takes its name only when it is whole. */
static const char schema[] =
	"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = 1; BEGIN;"
	"CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, host TEXT, rank INTEGER, program TEXT,"
	" run INTEGER, clean_exit INTEGER, dropped INTEGER, wall_offset_ns INTEGER);"
	"CREATE TABLE threads (process INTEGER REFERENCES processes, tid INTEGER, name TEXT,"
	" PRIMARY KEY (process, tid));"
	"CREATE TABLE ranges (" EVENT_COLUMNS
	", dur_ns INTEGER, self_ns INTEGER, depth INTEGER, async INTEGER,"
	" open INTEGER, parent_ts_ns INTEGER, args TEXT, domain TEXT);"
	"CREATE TABLE marks (" EVENT_COLUMNS ", args TEXT, domain TEXT);"
	"CREATE TABLE counters (" EVENT_COLUMNS ", key TEXT, value NUMERIC, domain TEXT);"
	/* `reach_ns` is the latest end among the earlier ranges of its name, on its thread or its backend's
	   lane. */
	"CREATE VIEW totals AS SELECT cat, domain, name, count(*) AS count,"
	" sum(CASE WHEN reach_ns >= ts_ns + dur_ns AND (NOT async OR cat = 'onnxifi_backend') THEN 0"
	" WHEN reach_ns > ts_ns AND NOT async THEN ts_ns + dur_ns - reach_ns ELSE dur_ns END)"
	" AS total_ns, sum(self_ns) AS self_ns, max(async) AS async"
	" FROM (SELECT *, max(ts_ns + dur_ns) OVER (PARTITION BY process, cat, domain, name, async,"
	" CASE WHEN async THEN json_extract(args, '$.run', '$.lane') ELSE tid END"
	" ORDER BY ts_ns, dur_ns DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reach_ns FROM ranges"
	" WHERE NOT open AND json_type(args, '$.cut') IS NOT 'true' AND json_type(args, '$.forwarded') IS NOT 'true')"
	" GROUP BY cat, domain, name;";
#define SIDE_COLUMNS(side)                                                                                \
	side "_process INTEGER REFERENCES processes, " side "_tid INTEGER, " side "_ts_ns INTEGER, " side \
	     "_cat TEXT, " side "_name TEXT, " side "_range_ns INTEGER"
static const char links_schema[] =
	"CREATE TABLE links (type TEXT, scope INTEGER, tag INTEGER, number INTEGER, bytes INTEGER, " SIDE_COLUMNS(
		"from") ", " SIDE_COLUMNS("to") ");";
static const char ending[] = "CREATE INDEX ranges_by_time ON ranges (process, tid, ts_ns); COMMIT;";

enum sql_table {
	PROCESSES,
	THREADS,
	RANGES,
	MARKS,
	COUNTERS,
	LINKS, /* only if the export has an end of one */
	TABLE_COUNT
};

static const char *const insertions[TABLE_COUNT] = {
	[PROCESSES] = "INSERT INTO processes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[THREADS] = "INSERT INTO threads VALUES (?, ?, ?)",
	[RANGES] = "INSERT INTO ranges VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[MARKS] = "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)",
	[COUNTERS] = "INSERT INTO counters VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	[LINKS] = "INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
};

struct database {
	sqlite3 *connection;
	sqlite3_stmt *statements[TABLE_COUNT];
	sqlite3_stmt *row; /* the one being filled */
	int column;
	int result; /* after a failure, nothing more is written */
	struct text_stream args;
	struct timeline timeline;
};

static void check(struct database *db, int status)
{
	if (!db->result && status != SQLITE_OK && status != SQLITE_DONE)
		db->result = fail("cannot write the database: %s", sqlite3_errmsg(db->connection));
}

static void begin_row(struct database *db, enum sql_table table)
{
	db->row = db->statements[table];
	db->column = 0;
}

static void add_integer(struct database *db, int64_t value)
{
	check(db, sqlite3_bind_int64(db->row, ++db->column, value));
}

/* `text` must last until the row ends. NULL is NULL. */
static void add_text(struct database *db, const char *text)
{
	check(db, sqlite3_bind_text(db->row, ++db->column, text, -1, SQLITE_STATIC));
}

static void end_row(struct database *db)
{
	if (!db->result)
		check(db, sqlite3_step(db->row));
	check(db, sqlite3_reset(db->row));
}

static void begin_event(struct database *db, enum sql_table table, const struct libtrace_event *event)
{
	begin_row(db, table);
	add_integer(db, (int64_t)event->process->index);
	add_integer(db, event->tid);
	add_text(db, event->label->category);
	add_text(db, event->label->name);
	add_integer(db, aligned_ns(event));
}

static void end_event(struct database *db, const struct libtrace_event *event)
{
	const char *domain = label_domain(event->label);

	add_text(db, *domain ? domain : NULL);
	end_row(db);
}

static void write_range(struct database *db, const struct libtrace_event *range)
{
	const struct task_node *task = task_parent(range);

	begin_event(db, RANGES, range);
	add_integer(db, range->dur_ns);
	add_integer(db, range_self_ns(range));
	add_integer(db, range->depth);
	add_integer(db, !!(range->flags & LIBTRACE_ASYNC));
	add_integer(db, !!(range->flags & LIBTRACE_OPEN));
	if (task || range->parent)
		add_integer(db,
			    (task ? task->ts_ns : range->parent->ts_ns) + range->process->timeline_offset_ns);
	else
		add_text(db, NULL);
	add_text(db, args_text_of(&db->args, range));
	end_event(db, range);
}

static void write_counter(struct database *db, const struct libtrace_event *counter)
{
	struct libtrace_args arg;
	double value;

	for (libtrace_args_begin(&arg, counter); libtrace_args_next(&arg);) {
		if (!is_counter_value(&arg, &value))
			continue;
		begin_event(db, COUNTERS, counter);
		add_text(db, arg.key);
		if (arg.type == LIBTRACE_ARG_SIGNED ||
		    (arg.type == LIBTRACE_ARG_UNSIGNED && arg.value.i >= 0))
			add_integer(db, arg.value.i);
		else
			check(db, sqlite3_bind_double(db->row, ++db->column, value));
		end_event(db, counter);
	}
}

static int write_event(const struct libtrace_event *event, void *context)
{
	struct database *db = context;

	if (!timeline_note(&db->timeline, event))
		return 0;
	if (event->type == LIBTRACE_COUNTER) {
		write_counter(db, event);
	} else if (event->type == LIBTRACE_MARK) {
		begin_event(db, MARKS, event);
		add_text(db, args_text_of(&db->args, event));
		end_event(db, event);
	} else {
		write_range(db, event);
	}
	return db->result != 0;
}

static void write_process(struct database *db, const struct libtrace_process *process)
{
	begin_row(db, PROCESSES);
	add_integer(db, (int64_t)process->index);
	add_integer(db, process->pid);
	add_text(db, process->host);
	if (process->rank >= 0)
		add_integer(db, process->rank);
	else
		add_text(db, NULL);
	add_text(db, process->command[0]);
	add_integer(db, (int64_t)process->run);
	add_integer(db, process->clean_exit);
	add_integer(db, (int64_t)process->dropped);
	add_integer(db, process->wall_offset_ns - process->timeline_offset_ns);
	end_row(db);
}

static void write_thread(struct database *db, const struct timeline_thread *thread)
{
	begin_row(db, THREADS);
	add_integer(db, (int64_t)thread->process->index);
	add_integer(db, thread->tid);
	add_text(db, thread->name);
	end_row(db);
}

static void add_side(struct database *db, const struct libtrace_link_side *side)
{
	bool has_range = *side->category;

	add_integer(db, (int64_t)side->process->index);
	add_integer(db, side->tid);
	add_integer(db, side->ts_ns + side->process->timeline_offset_ns);
	add_text(db, has_range ? side->category : NULL);
	add_text(db, has_range ? side->name : NULL);
	if (has_range)
		add_integer(db, side->range_ns + side->process->timeline_offset_ns);
	else
		add_text(db, NULL);
}

static void prepare(struct database *db, enum sql_table table)
{
	check(db, sqlite3_prepare_v2(db->connection, insertions[table], -1, &db->statements[table], NULL));
}

static int write_link(const struct libtrace_link *link, void *context)
{
	struct database *db = context;

	begin_row(db, LINKS);
	add_text(db, libtrace_link_type_name(link->type));
	add_integer(db, (int64_t)link->scope);
	add_integer(db, link->tag);
	add_integer(db, (int64_t)link->number);
	add_integer(db, (int64_t)link->bytes);
	add_side(db, link->from);
	add_side(db, link->to);
	end_row(db);
	return db->result != 0;
}

static void write_links(struct database *db, struct libtrace_reader *reader)
{
	check(db, sqlite3_exec(db->connection, links_schema, NULL, NULL, NULL));
	prepare(db, LINKS);
	if (!db->result && timeline_read_links(&db->timeline, reader, write_link, db))
		db->result = -1;
}

static void write_tables(struct database *db, struct libtrace_reader *reader)
{
	timeline_init(&db->timeline, reader);
	if (pass_in_order(reader, TIMELINE_TYPES, write_event, db))
		db->result = -1;
	if (!db->result && db->timeline.has_link_ends)
		write_links(db, reader);
	for (size_t i = 0; i < libtrace_process_count(reader); i++)
		write_process(db, libtrace_process_at(reader, i));
	for (size_t i = 0; i < db->timeline.threads.count; i++)
		write_thread(db, db->timeline.threads.values[i]);
	timeline_free(&db->timeline);
	args_text_free(&db->args);
}

/* SQLite opens the file behind `out` by its name. */
int export_sqlite(struct libtrace_reader *reader, FILE *out __attribute__((unused)))
{
	const char *temporary = destination_temporary_path();
	SCOPED char *path = NULL;
	struct database db = {0};

	if (!temporary)
		return fail("a database cannot go to stdout, a pipe or a device: name a file with -o");
	/* SQLite would take a name that starts with "file:" as a URI. */
	path = text_format("%s%s", temporary[0] == '/' ? "" : "./", temporary);
	check(&db, sqlite3_open_v2(path, &db.connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
				   "unix-none"));
	if (!db.result)
		check(&db, sqlite3_exec(db.connection, schema, NULL, NULL, NULL));
	for (enum sql_table table = 0; table < LINKS && !db.result; table++)
		prepare(&db, table);
	if (!db.result)
		write_tables(&db, reader);
	for (size_t i = 0; i < TABLE_COUNT; i++)
		sqlite3_finalize(db.statements[i]);
	if (!db.result)
		check(&db, sqlite3_exec(db.connection, ending, NULL, NULL, NULL));
	check(&db, sqlite3_close(db.connection));
	return db.result;
}
