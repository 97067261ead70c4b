/* PyTorch's operators and scopes. attach.c registers the callbacks of ranges.c with it. */
#include "abi/torch.h"

/* clang-format off */
API(torch, "PyTorch", CATEGORY_TORCH, ROUTE_OWN,
	ON_READY(CATEGORY_BIT(CATEGORY_TORCH), TORCH_ADD_CALLBACK_SYMBOL, torch_attach)
	SIGN(SIGN_QUOTED, "Exception in RecordFunction callback: ", "global callback", true)
)
