/*
 * Registers our callbacks with PyTorch, if it is a release that a test has seen. Runs once, inside the
 * loader, when libtorch_cpu.so has been initialised. A forked child inherits the callbacks.
 */
#include "preload/api/torch/attach.h"

#include "common/settings.h"
#include "preload/api/torch/ranges.h"
#include "preload/api/torch/shapes.h"
#include "preload/hook/binding.h"
#include "preload/hook/calls.h"
#include "preload/hook/ready.h"
#include "runtime/origin.h"
#include "runtime/say.h"

#define KNOWN_RELEASES "2.0 to 2.10 and 2.12 to 2.14"

/* Of those that tell their version. To add one, run tests/interop/test_torch.py on it. */
static bool is_known(unsigned major, unsigned minor)
{
	return major == 2 && minor >= 7 && minor <= 14 && minor != 11;
}

static bool is_loaded(const char *file_name)
{
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
		if (strstr(map->l_name, file_name))
			return true;
	return false;
}

static bool try_accept_release(const struct link_map *library)
{
	uint64_t (*version)(void) = (uint64_t(*)(void))binding_in(library, TORCH_VERSION_SYMBOL, NULL);
	unsigned major = version ? (uint8_t)(version() >> 56) : 0;
	unsigned minor = version ? (uint8_t)(version() >> 48) : 0;

	if (version ? is_known(major, minor) : !!binding_in(library, TORCH_SINCE_2_SYMBOL, NULL))
		return true;
	if (version)
		say("PyTorch is not recorded: this is %u.%u, and libtrace knows " KNOWN_RELEASES, major,
		    minor);
	/* Caffe2 lives in the same library. Its users miss nothing, unless they import PyTorch too. */
	else if (!LOADED_LATE && is_loaded("/caffe2_pybind11_state") && !is_loaded("/libtorch_python.so"))
		ready_postpone();
	else
		say("PyTorch is not recorded: this is older than 2.0, and libtrace knows " KNOWN_RELEASES);
	return false;
}

/* The capture has not started, and may never. If it does, it tells of a value that is wrong. */
static bool try_prepare_shapes(const struct link_map *library)
{
	const char *value = origin_getenv(SETTING_PREFIX "SHAPES");
	bool wanted = false;

	if (!value || !parse_switch(span_of(value), &wanted) || !wanted)
		return false;
	if (torch_shapes_prepare(library))
		return true;
	say("PyTorch's input shapes are not recorded: this build lays its tensors out in an unknown way");
	return false;
}

/* If LOADED_LATE, for the end of the capture. */
static struct {
	void (*remove)(uint64_t handle);
	uint64_t handles[2];
} added;

static void add_callbacks(uint64_t (*add)(struct torch_callback), bool with_shapes)
{
	struct torch_callback callback = {.end = torch_end, .probability = 1, .needs_inputs = with_shapes};

	callback.start = torch_start_operator;
	for (size_t i = 0; i < TORCH_SCOPE_COUNT; i++)
		callback.scopes[i] = i != TORCH_SCOPE_USER;
	added.handles[0] = add(callback);
	callback.start = torch_start_scope;
	for (size_t i = 0; i < TORCH_SCOPE_COUNT; i++)
		callback.scopes[i] = i == TORCH_SCOPE_USER;
	added.handles[1] = add(callback);
}

void torch_attach(const struct link_map *library)
{
	const struct torch_accessors accessors = {
		.name = (__typeof__(accessors.name))binding_in(library, TORCH_NAME_SYMBOL, NULL),
		.is_async = (__typeof__(accessors.is_async))binding_in(library, TORCH_IS_ASYNC_SYMBOL, NULL)};
	bool with_shapes;

	if (!try_accept_release(library))
		return;
	if (!accessors.name || !accessors.is_async)
		return say("PyTorch is not recorded: this build hides the functions that name an operator");
	if (LOADED_LATE &&
	    !(added.remove = (void (*)(uint64_t))binding_in(library, TORCH_REMOVE_CALLBACK_SYMBOL, NULL)))
		return say("PyTorch is not recorded: this build hides the function that removes a callback");
	with_shapes = try_prepare_shapes(library);
	torch_ranges_prepare(accessors, with_shapes);
	add_callbacks(
		(uint64_t(*)(struct torch_callback))binding_in(library, TORCH_ADD_CALLBACK_SYMBOL, NULL),
		with_shapes);
}

#if LOADED_LATE
/* An operator that is running still calls torch_end(). */
void torch_detach(void)
{
	for (size_t i = 0; added.remove && i < COUNT_OF(added.handles); i++)
		added.remove(added.handles[i]);
	added.remove = NULL;
}
#endif
