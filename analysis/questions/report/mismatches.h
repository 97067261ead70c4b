/* The report's ends that had no range, and ranges that were never ended. */
#pragma once

#include "analysis/model/mismatches.h"
#include "analysis/render/answer.h"

/* Puts a table of each on the page, and returns one of both for the fields. */
struct table *report_mismatches(struct answer *answer, const struct mismatches *mismatches);
