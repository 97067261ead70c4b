/* judge paired|unpaired BASE CANDIDATE...: prints each comparison's p-value, change and interval. A side is
 * 1,2,3. */
#include "analysis/questions/compare/significance.h"
#include "analysis/util/message.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double *read_side(char *text, size_t *runs)
{
	double *values = NULL;

	while (text)
		*APPEND(values, *runs) = strtod(strsep(&text, ","), NULL);
	return values;
}

int main(int argc, char **argv)
{
	struct comparison *family = NULL;
	size_t count = 0;

	for (int i = 2; i + 1 < argc; i += 2) {
		struct comparison *added = APPEND(family, count);

		added->base = read_side(argv[i], &added->base_runs);
		added->candidate = read_side(argv[i + 1], &added->candidate_runs);
	}
	if (!count)
		return fail("usage: judge paired|unpaired BASE CANDIDATE...");
	judge(family, count, (struct judging){.paired = !strcmp(argv[1], "paired")});
	for (size_t i = 0; i < count; i++) {
		printf("%.17g %.17g %.17g %.17g\n", family[i].p_value, family[i].change, family[i].low,
		       family[i].high);
		free((void *)family[i].base);
		free((void *)family[i].candidate);
	}
	free(family);
	return 0;
}
