#include "analysis/model/authors.h"

#include "analysis/model/events.h"
#include "common/basics.h"

/* PyTorch opens scopes of its own, which only their names give away. */
static bool is_opened_by_torch(const char *name)
{
	static const char *const patterns[] = {"enumerate(Data*",
					       "Optimizer.*#*",
					       "ProfilerStep#*",
					       "DistributedDataParallel.*",
					       "DataParallel.*",
					       "FullyShardedDataParallel.*",
					       "FSDP::*",
					       "gloo:*",
					       "nccl:*",
					       "xccl:*",
					       "mpi:*",
					       "ucc:*",
					       "rpc_*#*",
					       "*(dynamo_timed)",
					       "Torch-Compiled Region*",
					       "## Call CompiledFxGraph*"};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

enum author row_author(const struct row_key *row)
{
	if (!is_runtime_category(row->category))
		return AUTHOR_PROGRAM;
	return row->is_torch_scope && !is_opened_by_torch(row->name) ? AUTHOR_TORCH_SCOPE : AUTHOR_RUNTIME;
}

enum author label_author(const struct libtrace_label *label)
{
	const struct row_key key = key_of_label(label, 0);

	return row_author(&key);
}
