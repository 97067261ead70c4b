/* NVTX. Its clients have no symbols to intercept: they load the one library that a variable names. */
#include "abi/nvtx.h"
#include "abi/nvtx_payload.h"

/* clang-format off */
API(nvtx, "NVTX", CATEGORY_NVTX, ROUTE_OWN,
	ON_LOAD(nvtx_offer)
	EXPORT(InitializeInjectionNvtx2, int, (const void *(*)(uint32_t id), get_table))
	EXPORT(InitializeInjectionNvtxExtension, int, (const struct nvtx_extension *, extension))
	SIGN(SIGN_QUOTED, NVTX_VARIABLE, "injection", true)
)
