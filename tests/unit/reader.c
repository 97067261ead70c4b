/* The public reader API, on the stored trace of format version 1. */
#include "libtrace/reader.h"

#include "suite.h"

struct digest {
	uint64_t count;
	uint64_t sum;
};

static struct libtrace_reader *opened(const char *name)
{
	struct libtrace_reader *reader = libtrace_reader_new();

	ck_assert_int_eq(libtrace_set_filter(reader, "name", name), 0);
	ck_assert_int_eq(libtrace_open(reader, (const char *[]){STORED_TRACE}, 1), 0);
	return reader;
}

static int add(const struct libtrace_event *event, void *context)
{
	struct digest *digest = context;

	digest->count++;
	digest->sum += (uint64_t)event->ts_ns * (uint64_t)(event->dur_ns + event->self_ns + event->depth + 1);
	return 0;
}

START_TEST(parallel_equals_sequential)
{
	struct libtrace_reader *reader = opened("*");
	struct digest whole = {0};

	ck_assert_int_eq(libtrace_read(reader, LIBTRACE_RANGE | LIBTRACE_MARK, add, &whole), 0);
	ck_assert_uint_eq(whole.count, 105);
	for (size_t workers = 1; workers <= 3; workers++) {
		struct digest parts[3] = {0};
		void *contexts[] = {parts, parts + 1, parts + 2};

		ck_assert(!libtrace_read_parallel(reader, LIBTRACE_RANGE | LIBTRACE_MARK, add, contexts,
						  workers));
		ck_assert_uint_eq(parts[0].count + parts[1].count + parts[2].count, whole.count);
		ck_assert_uint_eq(parts[0].sum + parts[1].sum + parts[2].sum, whole.sum);
		ck_assert_uint_eq(libtrace_losses(reader).unmatched, 1);
	}
	libtrace_reader_free(reader);
}

static int stop_with_op_id(const struct libtrace_event *event, void *unused)
{
	struct libtrace_args arg;

	(void)unused;
	ck_assert_str_eq(event->parent->label->name, "step");
	ck_assert(libtrace_args_find(&arg, event, "op_id"));
	return (int)arg.value.i;
}

START_TEST(a_handler_sees_parent_and_arguments_and_can_stop)
{
	struct libtrace_reader *reader = opened("aten::*");

	ck_assert_int_eq(libtrace_read(reader, LIBTRACE_RANGE, stop_with_op_id, NULL), 12);
	libtrace_reader_free(reader);
}

START_TEST(errors_name_their_cause)
{
	struct libtrace_reader *reader = libtrace_reader_new();

	ck_assert_int_eq(libtrace_set_filter(reader, "colour", "red"), -1);
	ck_assert_ptr_nonnull(strstr(libtrace_error(reader), "colour"));
	ck_assert_int_eq(libtrace_set_filter(reader, "category", "cpu_op"), -1);
	ck_assert_str_eq(libtrace_error(reader), "category: 'cpu_op' is not a category");
	ck_assert_int_eq(libtrace_set_categories(reader, "cpu_op"), 0);
	ck_assert_int_eq(libtrace_open(reader, (const char *[]){"absent"}, 1), -1);
	ck_assert_ptr_nonnull(strstr(libtrace_error(reader), "absent"));
	ck_assert_ptr_null(libtrace_process_at(reader, 0));
	libtrace_reader_free(reader);
}

RUN_SUITE("reader", parallel_equals_sequential, a_handler_sees_parent_and_arguments_and_can_stop,
	  errors_name_their_cause)
