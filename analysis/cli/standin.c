#include "analysis/cli/standin.h"

#include "abi/roctx.h"
#include "analysis/util/memory.h"
#include "common/basics.h"

#include <dlfcn.h>
#include <unistd.h>

/* A program's dynamic string table is near its start. */
enum {
	HEAD_BYTES = 1 << 20
};

static const char *const names[] = {ROCTX_NAMES, ROCTX_SDK_NAMES};

/* Asks the loader itself, so that LD_LIBRARY_PATH and ld.so.cache count. */
static bool installed(const char *name)
{
	SCOPED char *in_rocm = text_format("%s/lib/%s", getenv("ROCM_PATH") ?: "/opt/rocm", name);

	return !access(in_rocm, R_OK) || dlopen(name, RTLD_LAZY);
}

char *standin_directory(const char *libtrace_directory)
{
	char *path;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (installed(names[i]))
			return NULL;
	path = text_format("%s/standin/%s", libtrace_directory, names[0]);
	if (access(path, R_OK)) {
		free(path);
		return NULL;
	}
	*strrchr(path, '/') = '\0';
	return path;
}

bool standin_wanted_by(const char *path)
{
	FILE *file = access(path, X_OK) ? NULL : fopen(path, "rbe");
	bool found = false;
	size_t size;
	char *head;

	if (!file)
		return false;
	head = allocate(HEAD_BYTES, 1);
	size = fread(head, 1, HEAD_BYTES, file);
	for (size_t i = 0; i < COUNT_OF(names) && !found; i++)
		found = memmem(head, size, names[i], strlen(names[i]));
	fclose(file);
	free(head);
	return found;
}
