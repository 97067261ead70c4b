#include "analysis/util/files.h"

#include "analysis/util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_regular(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

char *program_find(const char *command)
{
	SCOPED char *list = text_copy(getenv("PATH") ?: "/bin:/usr/bin");
	char *rest = list;

	if (strchr(command, '/'))
		return text_copy(command);
	for (const char *entry; (entry = strsep(&rest, ":"));) {
		char *path = text_format("%s/%s", *entry ? entry : ".", command);

		if (is_regular(path) && !access(path, X_OK))
			return path;
		free(path);
	}
	return NULL;
}
