/* The routes other than a linked ROCTX call, and look-ups that are none of a tracer's business. */
#include "workloads.h"

#include "nothing.h"

#include <dlfcn.h>
#include <err.h>
#include <gnu/lib-names.h>
#include <stdlib.h>

#define NOTHING "libbench_nothing.so"

enum {
	NVTX_CALLBACK_TABLE = 1,
	NVTX_CORE = 1,
	NVTX_PUSH = 9,
	NVTX_POP = 11,
	NVTX_MODULES = 7,
	NVTX_SLOTS = 16
};

enum {
	ANNOTATION_TEXT = 1,
	ANNOTATION_SIZE,
	ANNOTATION_INT64,
	ANNOTATION_FLOAT64 = 5
};

static void *nvtx_slots[NVTX_MODULES][NVTX_SLOTS];

static void *find(const char *path, const char *name)
{
	void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
	void *function = library ? dlsym(library, name) : NULL;

	if (!function)
		errx(1, "cannot find %s", name);
	return function;
}

static void nest(unsigned long pairs, int (*push)(const char *), int (*pop)(void))
{
	for (unsigned long first = 0; first < pairs; first += DEPTH) {
		for (unsigned long pair = first; pair < first + DEPTH; pair++)
			push(names[pair % NAMES]);
		for (int level = 0; level < DEPTH; level++)
			pop();
	}
}

void through_dlsym(unsigned long pairs)
{
	nest(pairs, find(NOTHING, "roctxRangePushA"), find(NOTHING, "roctxRangePop"));
}

static int nvtx_module_table(int module, void ****table, unsigned *count)
{
	static void **tables[NVTX_MODULES][NVTX_SLOTS + 1];

	for (int id = 1; id < NVTX_SLOTS; id++)
		tables[module][id] = &nvtx_slots[module][id];
	*table = tables[module];
	*count = NVTX_SLOTS;
	return 1;
}

static const void *nvtx_export_table(uint32_t id)
{
	static const struct {
		size_t size;
		__typeof__(nvtx_module_table) *module_table;
	} callbacks = {sizeof(callbacks), nvtx_module_table};

	return id == NVTX_CALLBACK_TABLE ? &callbacks : NULL;
}

void through_nvtx(unsigned long pairs)
{
	int (*attach)(__typeof__(nvtx_export_table) *) =
		find(getenv("NVTX_INJECTION64_PATH"), "InitializeInjectionNvtx2");

	if (!attach(nvtx_export_table))
		errx(1, "the NVTX tool did not attach");
	nest(pairs, nvtx_slots[NVTX_CORE][NVTX_PUSH], nvtx_slots[NVTX_CORE][NVTX_POP]);
}

void onnxifi_calls(unsigned long pairs)
{
	__typeof__(onnxGetEventState) *get_state = find(NOTHING, "onnxGetEventState");
	int32_t state;

	for (unsigned long pair = 0; pair < pairs; pair++)
		get_state(names[pair % NAMES], &state);
}

void plain_regions(unsigned long pairs)
{
	for (unsigned long first = 0; first < pairs; first += DEPTH) {
		for (unsigned long pair = first; pair < first + DEPTH; pair++)
			omnitrace_user_push_region(names[pair % NAMES]);
		for (unsigned long pair = first + DEPTH; pair-- > first;)
			omnitrace_user_pop_region(names[pair % NAMES]);
	}
}

void annotated_regions(unsigned long pairs)
{
	size_t bytes = 4096;
	int64_t step = 0;
	double scale = 0.5;
	struct annotation annotations[] = {{"device", ANNOTATION_TEXT, "cpu"},
					   {"bytes", ANNOTATION_SIZE, &bytes},
					   {"step", ANNOTATION_INT64, &step},
					   {"scale", ANNOTATION_FLOAT64, &scale}};

	for (unsigned long first = 0; first < pairs; first += DEPTH, step++) {
		for (unsigned long pair = first; pair < first + DEPTH; pair++)
			omnitrace_user_push_annotated_region(names[pair % NAMES], annotations,
							     sizeof(annotations) / sizeof(*annotations));
		for (unsigned long pair = first + DEPTH; pair-- > first;)
			omnitrace_user_pop_region(names[pair % NAMES]);
	}
}

static void look_up(void *handle, unsigned long count)
{
	/* Some start as traced names do, so that a first letter cannot dismiss them all. */
	static const char *const unrelated[] = {"getenv", "opendir", "fclose", "rewind"};

	for (unsigned long done = 0; done < count; done++)
		if (!dlsym(handle, unrelated[done % (sizeof(unrelated) / sizeof(*unrelated))]))
			errx(1, "%s", dlerror());
}

void look_up_on_handle(unsigned long count)
{
	look_up(dlopen(LIBC_SO, RTLD_LAZY), count);
}

void look_up_globally(unsigned long count)
{
	look_up(RTLD_DEFAULT, count);
}
