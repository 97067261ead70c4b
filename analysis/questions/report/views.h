/* The views that a report adds when asked: call paths, names by place, and one name's distribution. */
#pragma once

#include "analysis/questions/report/report.h"

/* Each view is a section of the page, a member of the JSON object, or the whole CSV. */
void report_write_tree_table(const struct report *report, struct page *page);
void report_write_tree_member(const struct report *report, FILE *out);
void report_write_tree_csv(const struct report *report, FILE *out);

void report_write_split_table(const struct report *report, struct page *page);
void report_write_split_member(const struct report *report, FILE *out);
void report_write_split_csv(const struct report *report, FILE *out);

void report_write_histogram_tables(const struct report *report, struct page *page);
void report_write_histogram_member(const struct report *report, FILE *out);
void report_write_histogram_csv(const struct report *report, FILE *out);

/* A range's metrics, as the last cells of a row. In CSV, a NULL tally gives their titles. */
void table_add_metrics(struct table *table, const struct tally *tally);
void put_csv_metrics(FILE *out, const struct tally *tally);

/* These read the capture again. The tree takes the orders count, total, self and name. */
void report_add_tree(struct report *report);
void report_add_split(struct report *report, enum split_by by);
/* For the ranges with this name, in each category. False if there are none. */
bool report_add_histograms(struct report *report, const char *name);
