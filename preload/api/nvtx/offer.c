/* Names this library in NVTX's variable as the process loads, unless another tool is named there. */
#include "common/buffer.h"
#include "preload/api/nvtx/nvtx.h"
#include "runtime/origin.h"

#include <dlfcn.h>
#include <unistd.h>

#define ASSIGNMENT NVTX_VARIABLE "="

/* Not `setenv`: it calls the program's malloc, and bash has its own, which cannot run before `main`. */
static AT_LOAD void assign(size_t place, size_t count, const char *path)
{
	size_t table_bytes = (count + 2) * sizeof(char *);
	char **table =
		memory_map(table_bytes + sizeof(ASSIGNMENT "/") + strlen(origin.directory) + strlen(path));
	char *at;

	if (!table)
		return;
	if (count)
		memcpy(table, environ, count * sizeof(char *));
	table[place] = (char *)table + table_bytes;
	at = stpcpy(table[place], ASSIGNMENT);
	if (path[0] != '/')
		at = stpcpy(stpcpy(at, origin.directory), "/");
	memcpy(at, path, strlen(path) + 1);
	environ = table;
}

AT_LOAD void nvtx_offer(void)
{
	size_t place = SIZE_MAX;
	size_t count = 0;
	Dl_info self;

	for (; environ && environ[count]; count++) {
		if (environ[count][0] != ASSIGNMENT[0] ||
		    strncmp(environ[count], ASSIGNMENT, strlen(ASSIGNMENT)) != 0)
			continue;
		if (environ[count][strlen(ASSIGNMENT)])
			return;
		place = count;
	}
	if (dladdr(&origin, &self))
		assign(place < count ? place : count, count, self.dli_fname);
}
