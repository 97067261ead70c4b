/* ONNX Runtime's sessions, runs and nodes. */

/* clang-format off */
API(onnxruntime, "ONNX Runtime", CATEGORY_ONNXRUNTIME, ROUTE_OWN,
)
