/* The way in for code that is linked to the runtime. */
#include "preload/hook/slots.h"

ONNXRUNTIME_SLOTS(DECLARE_SLOT)

SLOT_WRAPPER(OrtGetApiBase, const struct ort_api_base *, (void))
{
	return ((OrtGetApiBase_function *)onnxruntime_entry_point_found((void *)SLOT_REAL(OrtGetApiBase)))();
}

DEFINE_SLOTS(onnxruntime, ONNXRUNTIME_SLOTS, 8)
