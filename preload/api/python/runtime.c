#include "preload/api/python/runtime.h"

void python_runtime_attach(void)
{
}
