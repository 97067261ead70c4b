/*
 * What becomes of too many names. First those that hold ids lose their digits: "request 4711" becomes
 * "request #", while conv2d and conv3d stay apart. If that is not enough, the names that take the most time
 * and those that recur most keep a row, wherever in the run they appear. All is settled before any is
 * counted, so each row has all of its events.
 */
#pragma once

#include "analysis/model/pass.h"
#include "analysis/model/rows.h"

/* Takes NULL too. */
void naming_free(struct naming *naming);

/* Makes the pass's naming leave fewer rows. After the third call, there is no limit to reach. */
int naming_narrow(struct libtrace_reader *reader, const struct pass *pass);
/* For a share's `begin`. */
void rows_follow_naming(struct rows *rows, const struct pass *pass);
