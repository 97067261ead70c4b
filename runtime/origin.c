#include "runtime/origin.h"

#include "common/settings.h"
#include "runtime/late.h"
#include "runtime/sanitizers.h"

#include <sys/stat.h>
#include <unistd.h>

struct origin origin TOUCHED_AT_LOAD;

AT_LOAD void origin_note(void)
{
	struct stat status;

	if (origin.noted)
		return;
	origin.noted = true;
	sanitizers_avoid();
	/* A running program's array is one that setenv() may free. */
	origin.environment = LOADED_LATE ? NULL : environ;
	origin.family = monotonic_ns();
	if (!getcwd(origin.directory, sizeof(origin.directory)))
		strcpy(origin.directory, ".");
	origin.has_stderr = !fstat(STDERR_FILENO, &status);
	if (origin.has_stderr) {
		origin.stderr_device = status.st_dev;
		origin.stderr_inode = status.st_ino;
	}
}

/* Not `getenv`: bash, for one, brings its own. */
static const char *find(char **environment, const char *name)
{
	size_t size = strlen(name);

	for (; environment && *environment; environment++)
		if (**environment == *name && !strncmp(*environment, name, size) &&
		    (*environment)[size] == '=')
			return *environment + size + 1;
	return NULL;
}

const char *origin_getenv(const char *name)
{
	const char *value;

	/* What was set for a preload is not meant for us. */
	if (LOADED_LATE && !strncmp(name, SETTING_PREFIX, strlen(SETTING_PREFIX)))
		value = find(late_settings(), name);
	else
		value = find(environ, name);
	if (!value)
		value = find(origin.environment, name);
	return value && *value ? value : NULL;
}
