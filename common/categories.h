/* The one table of categories. Ids are stored in trace files: append rows, never renumber them. */
#pragma once

#include <stdint.h>

/* clang-format off */
/*	  id  constant                 name                       recorded by default */
#define CATEGORY_TABLE(X) \
	X(1,  ROCTX,                   "roctx",                   1) \
	X(2,  ONNXIFI,                 "onnxifi",                 1) \
	X(3,  ONNXIFI_BACKEND,         "onnxifi_backend",         1) \
	X(4,  NVTX,                    "nvtx",                    1) \
	X(5,  USER,                    "user",                    1) \
	X(6,  HOST,                    "host",                    0) \
	X(7,  ARMNN,                   "armnn",                   1) \
	X(8,  PROCESS_RESIDENT_MEMORY, "process_resident_memory", 1) \
	X(9,  PROCESS_VIRTUAL_MEMORY,  "process_virtual_memory",  1) \
	X(10, PROCESS_MEMORY_HWM,      "process_memory_hwm",      1) \
	X(11, PROCESS_CONTEXT_SWITCH,  "process_context_switch",  1) \
	X(12, PROCESS_PAGE_FAULT,      "process_page_fault",      1) \
	X(13, PROCESS_USER_CPU_TIME,   "process_user_cpu_time",   1) \
	X(14, PROCESS_KERNEL_CPU_TIME, "process_kernel_cpu_time", 1) \
	X(15, CPU_FREQUENCY,           "cpu_frequency",           0) \
	X(16, THREAD_CPU_TIME,         "thread_cpu_time",         0) \
	X(17, THREAD_PAGE_FAULT,       "thread_page_fault",       0) \
	X(18, THREAD_CONTEXT_SWITCH,   "thread_context_switch",   0) \
	X(19, MPI,                     "mpi",                     1) \
	X(20, COMM_DATA,               "comm_data",               1) \
	X(21, OMPT,                    "ompt",                    1) \
	X(22, KOKKOS,                  "kokkos",                  1) \
	X(23, PTHREAD,                 "pthread",                 0) \
	X(24, IO,                      "io",                      0) \
	X(25, NUMA,                    "numa",                    0) \
	X(26, TORCH,                   "torch",                   1) \
	X(27, ONNXRUNTIME,             "onnxruntime",             1) \
	X(28, PYTHON,                  "python",                  0) \
	X(29, PYTHON_RUNTIME,          "python_runtime",          0) \
	X(30, TRACE_EVENT,             "trace_event",             1)
/* clang-format on */

enum category {
	CATEGORY_UNKNOWN,
#define X(id, constant, name, by_default) CATEGORY_##constant = (id),
	CATEGORY_TABLE(X)
#undef X
	CATEGORY_COUNT
};

/* The source of PyTorch's record_function scopes. Its operators have none. */
#define TORCH_SCOPE_SOURCE "record_function"

typedef uint64_t category_set;

#define CATEGORY_BIT(category) ((category_set)1 << (category))
#define CATEGORIES_ALL (CATEGORY_BIT(CATEGORY_COUNT) - 1)
/* What is measured over each range. */
#define CATEGORIES_OF_THREADS \
	(CATEGORY_BIT(CATEGORY_THREAD_CONTEXT_SWITCH + 1) - CATEGORY_BIT(CATEGORY_THREAD_CPU_TIME))
/* The process counters, which the collector reads, as opposed to what the program emits. */
#define CATEGORIES_OF_PROCESS \
	(CATEGORY_BIT(CATEGORY_CPU_FREQUENCY + 1) - CATEGORY_BIT(CATEGORY_PROCESS_RESIDENT_MEMORY))
/* The C library's calls, which signal handlers and allocators make too. */
#define CATEGORIES_OF_LIBC (CATEGORY_BIT(CATEGORY_PTHREAD) | CATEGORY_BIT(CATEGORY_IO))
/* What needs no preload, so that libtrace.capture() can record it. */
#define CATEGORIES_LOADED_LATE                                                                             \
	(CATEGORY_BIT(CATEGORY_USER) | CATEGORY_BIT(CATEGORY_TORCH) | CATEGORY_BIT(CATEGORY_ONNXRUNTIME) | \
	 CATEGORY_BIT(CATEGORY_PYTHON) | CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME) | CATEGORIES_OF_THREADS |   \
	 CATEGORIES_OF_PROCESS)
/*
 * Events that give no process a second thread: the C library's, and those that every Python has, which warns
 * when it forks beside one.
 */
#define CATEGORIES_WITHOUT_THREAD (CATEGORIES_OF_LIBC | CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME))
/* Their spans are recorded long after they happened, also in a pause. The reader finds their place. */
#define CATEGORIES_OF_LATE_SPANS CATEGORY_BIT(CATEGORY_ONNXRUNTIME)
/* The group `deep`: what tells why a range was slow, at a price. */
#define CATEGORIES_DEEP (CATEGORIES_OF_THREADS | CATEGORIES_OF_LIBC | CATEGORY_BIT(CATEGORY_PYTHON_RUNTIME))
