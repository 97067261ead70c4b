/*
 * ONNX Runtime's sessions, runs and nodes. C and C++ get its table of functions from one call, which we do
 * not export, since programs probe for it. Python's extension holds a runtime of its own.
 */
#include "abi/onnxruntime.h"

/* clang-format off */
#define ONNXRUNTIME_SLOTS(SLOT) \
	SLOT(OrtGetApiBase, const struct ort_api_base *, (void), )

API(onnxruntime, "ONNX Runtime", CATEGORY_ONNXRUNTIME, ROUTE_SLOT,
	SLOTS(onnxruntime, CATEGORY_ONNXRUNTIME, ORT_ENTRY_POINT, ONNXRUNTIME_SLOTS)
	ON_LOOK_UP(CATEGORY_ONNXRUNTIME, ORT_ENTRY_POINT, onnxruntime_entry_point_found)
	ON_LOOK_UP(CATEGORY_ONNXRUNTIME, "PyInit_" ORT_PYTHON_MODULE, onnxruntime_extension_found)
	SIGN(SIGN_QUOTED, ORT_ENTRY_POINT, "dlsym", true)
	SIGN(SIGN_BUILT_IN, "SequentialExecutor::Execute", NULL, false)
)
