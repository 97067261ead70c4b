/* The one list of APIs, in the order in which `tracectl inspect` names them. hook/calls.h explains them. */
/* clang-format off */
#include "preload/api/roctx/descriptor.h"
#include "preload/api/onnxifi/descriptor.h"
#include "preload/api/omnitrace/descriptor.h"
#include "preload/api/nvtx/descriptor.h"
#include "preload/api/mpi/descriptor.h"
#include "preload/api/openmp/descriptor.h"
#include "preload/api/kokkos/descriptor.h"
#include "preload/api/pthread/descriptor.h"
#include "preload/api/io/descriptor.h"
#include "preload/api/numa/descriptor.h"
#include "preload/api/torch/descriptor.h"
#include "preload/api/onnxruntime/descriptor.h"
#include "preload/api/python/descriptor.h"
#include "preload/api/python_package/descriptor.h"
#include "preload/api/user/descriptor.h"
#include "preload/api/host/descriptor.h"

/* These belong to no API, and record no event: see hook/exit.c. */
EXPORT(_exit, void, (int, status)) /* NOLINT: the C library names it */
EXPORT(_Exit, void, (int, status)) /* NOLINT: the same */
