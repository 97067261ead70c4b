#include "analysis/render/destination.h"

#include "analysis/util/message.h"
#include "format/file.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *final_path;
static char *volatile temporary_path;

static void discard(void)
{
	if (temporary_path)
		unlink(temporary_path);
}

static void discard_and_die(int number)
{
	discard();
	signal(number, SIG_DFL);
	raise(number);
}

static void discard_when_interrupted(void)
{
	static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

	atexit(discard);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (signal(endings[i], discard_and_die) == SIG_IGN)
			signal(endings[i], SIG_IGN);
}

static FILE *open_temporary(void)
{
	char *path = text_format("%s.part-XXXXXX", final_path);
	mode_t mask = umask(0);
	int fd;

	umask(mask);
	discard_when_interrupted();
	fd = mkstemp(path);
	if (fd < 0) {
		free(path);
		return NULL;
	}
	temporary_path = path;
	fchmod(fd, 0666 & ~mask);
	return fdopen(fd, "w");
}

FILE *destination_open(const char *path)
{
	struct stat status;
	const char *suffix;
	FILE *out;

	if (!path || !strcmp(path, "-"))
		return stdout;
	/* Through a link, the file that it names is replaced. */
	final_path = realpath(path, NULL) ?: text_copy(path);
	suffix = strstr(final_path, TRACE_SUFFIX);
	if (suffix && !strcmp(suffix, TRACE_SUFFIX)) {
		complain("%s is the name of a trace: choose another for the output", path);
		return NULL;
	}
	out = !stat(path, &status) && !S_ISREG(status.st_mode) ? fopen(path, "we") : open_temporary();
	if (!out)
		complain("cannot write %s: %m", path);
	return out;
}

const char *destination_temporary_path(void)
{
	return temporary_path;
}

int destination_close(FILE *out)
{
	bool failed = fflush(out) || ferror(out);

	if (failed ||
	    (out != stdout && (fclose(out) || (temporary_path && rename(temporary_path, final_path)))))
		return fail("cannot write %s: %m", out == stdout ? "the output" : final_path);
	if (out == stdout)
		return 0;
	free(final_path);
	final_path = temporary_path;
	temporary_path = NULL;
	free(final_path);
	return 0;
}
