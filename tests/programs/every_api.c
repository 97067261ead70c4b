/* Makes one range through each API that the preload offers. It brings no library of its own for any. */
#include "abi/nvtx.h"
#include "libtrace/libtrace.h"

#include <dlfcn.h>

static nvtx_handler nvtx_handlers[16];

static int get_module(int module, nvtx_handler ***slots, unsigned *count)
{
	static nvtx_handler *core[16];

	for (*count = 0; *count < 16; ++*count)
		core[*count] = &nvtx_handlers[*count];
	*slots = core;
	return module == NVTX_MODULE_CORE;
}

static const void *get_table(uint32_t id)
{
	static const struct nvtx_callbacks callbacks = {sizeof(callbacks), get_module};

	return id == NVTX_TABLE_CALLBACKS ? &callbacks : NULL;
}

#define FIND(type, name, ...) type (*name)(__VA_ARGS__) = dlsym(RTLD_DEFAULT, #name)

int main(void)
{
	FIND(int, roctxRangePushA, const char *);
	FIND(int, roctxRangePop, void);
	FIND(int32_t, onnxReleaseBackend, void *);
	FIND(int, omnitrace_user_push_region, const char *);
	FIND(int, omnitrace_user_pop_region, const char *);
	FIND(int, InitializeInjectionNvtx2, const void *(*)(uint32_t));
	void (*enter)(void *, void *) = dlsym(RTLD_DEFAULT, "__cyg_profile_func_enter");
	void (*leave)(void *, void *) = dlsym(RTLD_DEFAULT, "__cyg_profile_func_exit");

	if (roctxRangePushA) {
		roctxRangePushA("through roctx");
		roctxRangePop();
	}
	if (onnxReleaseBackend)
		onnxReleaseBackend(NULL);
	if (omnitrace_user_push_region) {
		omnitrace_user_push_region("through omnitrace");
		omnitrace_user_pop_region("through omnitrace");
	}
	if (InitializeInjectionNvtx2 && InitializeInjectionNvtx2(get_table)) {
		((int (*)(const char *))nvtx_handlers[9])("through nvtx");
		((int (*)(void))nvtx_handlers[11])();
	}
	LIBTRACE_BEGIN("through user");
	LIBTRACE_END();
	enter((void *)main, NULL);
	leave((void *)main, NULL);
	return 0;
}
