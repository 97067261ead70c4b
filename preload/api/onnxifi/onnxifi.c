/* ONNXIFI wrappers. A call is a range; results are read only where its status says that they were written. */
#include "abi/onnxifi.h"

#include "preload/api/onnxifi/backend_abi.h"
#include "preload/api/onnxifi/inference.h"
#include "preload/api/onnxifi/loaded_graphs.h"
#include "preload/api/onnxifi/tensors.h"
#include "preload/hook/resolve.h"
#include "preload/record/event.h"

#include <errno.h>

/* What a call changes in the thread's state, to be put back when it returns. */
struct visit {
	struct library *outer;
	bool outer_forwarding;
	uint8_t channel;
};

static ALWAYS_INLINE struct visit visit_begin(struct library *library, const void *site, const char *name)
{
	struct visit visit = {this_thread.serving, this_thread.forwarding, library_channel(library)};

	/* One library calling another is the wrapper passing the program's call on. */
	if (UNLIKELY(visit.outer) && library_channel(visit.outer) != visit.channel)
		this_thread.forwarding = true;
	this_thread.serving = library;
	event_record_inline(
		&(struct entry){.kind = RECORD_PUSH | (this_thread.forwarding ? RECORD_FORWARDED : 0),
				.channel = visit.channel,
				.site = site,
				.name = name,
				.name_bytes = strlen(name)});
	return visit;
}

static ALWAYS_INLINE void visit_end(struct visit visit, const struct arg *args, size_t count)
{
	event_record_inline(&(struct entry){
		.kind = RECORD_POP_ARGS, .channel = visit.channel, .args = args, .arg_count = count});
	this_thread.serving = visit.outer;
	this_thread.forwarding = visit.outer_forwarding;
}

/* Neither passed on by a wrapper library nor made by a backend to itself: only such calls make inferences. */
static bool from_program(struct visit visit)
{
	return !visit.outer;
}

/* Opens the range and forwards the call. It declares `visit` and `status`. */
#define BEGIN(symbol, ...)                                        \
	struct visit visit = visit_begin(library, site, #symbol); \
	word status = REAL(library, symbol)(__VA_ARGS__)

/* Closes the range with these arguments. */
#define END(...)                                                                        \
	const struct arg args[] = {arg_signed("status", (int32_t)status), __VA_ARGS__}; \
	visit_end(visit, args, COUNT_OF(args))

static bool succeeded(word status)
{
	return (uint32_t)status <= ONNXIFI_FALLBACK;
}

static word word_result(word status, word pointer)
{
	return succeeded(status) && pointer ? *(const word *)pointer : 0;
}

static int32_t int_result(word status, word pointer)
{
	return succeeded(status) && pointer ? *(const int32_t *)pointer : 0;
}

static const char *text_if_accepted(word status, word text)
{
	return succeeded(status) ? (const char *)text : NULL;
}

/* NULL unless the fence holds an event. */
static const struct onnxifi_fence *event_fence(word status, word pointer)
{
	const struct onnxifi_fence *fence = (const struct onnxifi_fence *)pointer;

	if (!succeeded(status) || !fence)
		return NULL;
	return fence->tag == ONNXIFI_FENCE_TAG && fence->type == ONNXIFI_FENCE_EVENT ? fence : NULL;
}

static word fence_event(word status, word pointer)
{
	const struct onnxifi_fence *fence = event_fence(status, pointer);

	return fence ? fence->event : 0;
}

static void submitted(struct submission *run, word status, word output_fence, const char *inputs)
{
	run->status = (int32_t)status;
	run->accepted = succeeded(status);
	run->fence = event_fence(status, output_fence);
	run->inputs = inputs;
	inference_submitted(run);
}

static const char *tensors(struct tensor_text *text, word status, word count, word descriptors)
{
	return tensors_describe(text, count, succeeded(status) ? descriptors : 0);
}

word wrap_onnxGetBackendIDs(word ids, word count, struct library *library, const void *site)
{
	BEGIN(onnxGetBackendIDs, ids, count);
	END(arg_unsigned("backends", word_result(status, count)));
	return status;
}

word wrap_onnxReleaseBackendID(word id, struct library *library, const void *site)
{
	BEGIN(onnxReleaseBackendID, id);
	END(arg_pointer("backend_id", id));
	return status;
}

word wrap_onnxGetBackendInfo(word id, word type, word value, word size, struct library *library,
			     const void *site)
{
	BEGIN(onnxGetBackendInfo, id, type, value, size);
	END(arg_pointer("backend_id", id), arg_signed("info", (int32_t)type));
	return status;
}

word wrap_onnxGetBackendCompatibility(word id, word model_size, word model, struct library *library,
				      const void *site)
{
	BEGIN(onnxGetBackendCompatibility, id, model_size, model);
	END(arg_pointer("backend_id", id), arg_unsigned("model_size", model_size));
	return status;
}

word wrap_onnxInitBackend(word id, word properties, word backend, struct library *library, const void *site)
{
	BEGIN(onnxInitBackend, id, properties, backend);
	if (succeeded(status) && !this_thread.forwarding)
		backend_ask(library, id);
	END(arg_pointer("backend_id", id), arg_pointer("backend", word_result(status, backend)));
	return status;
}

word wrap_onnxReleaseBackend(word backend, struct library *library, const void *site)
{
	BEGIN(onnxReleaseBackend, backend);
	END(arg_pointer("backend", backend));
	return status;
}

word wrap_onnxInitEvent(word backend, word event, struct library *library, const void *site)
{
	BEGIN(onnxInitEvent, backend, event);
	END(arg_pointer("backend", backend), arg_pointer("event", word_result(status, event)));
	return status;
}

word wrap_onnxSignalEvent(word event, struct library *library, const void *site)
{
	BEGIN(onnxSignalEvent, event);
	END(arg_pointer("event", event));
	return status;
}

word wrap_onnxGetEventState(word event, word state, struct library *library, const void *site)
{
	BEGIN(onnxGetEventState, event, state);
	int32_t answer = int_result(status, state);

	if (answer == ONNXIFI_EVENT_SIGNALLED && from_program(visit))
		inference_polled(library, event);
	END(arg_pointer("event", event), arg_signed("state", answer));
	return status;
}

word wrap_onnxWaitEvent(word event, struct library *library, const void *site)
{
	struct visit visit = visit_begin(library, site, "onnxWaitEvent");
	uint64_t began_ns = from_program(visit) ? inference_wait_begins(library, event) : 0;
	word status = REAL(library, onnxWaitEvent)(event);

	/* Any other error is the run's. */
	if (began_ns && (int32_t)status != ONNXIFI_INVALID_EVENT)
		inference_waited(library, event, (int32_t)status, began_ns);
	END(arg_pointer("event", event));
	return status;
}

word wrap_onnxWaitEventFor(word event, word timeout_ms, word state, word run_status, word message,
			   word message_size, struct library *library, const void *site)
{
	struct visit visit = visit_begin(library, site, "onnxWaitEventFor");
	uint64_t began_ns = from_program(visit) ? inference_wait_begins(library, event) : 0;
	word status =
		REAL(library, onnxWaitEventFor)(event, timeout_ms, state, run_status, message, message_size);
	bool fired = int_result(status, state) == ONNXIFI_EVENT_SIGNALLED;
	int32_t outcome = fired ? int_result(status, run_status) : 0;

	if (began_ns && fired)
		inference_waited(library, event, outcome, began_ns);
	END(arg_pointer("event", event), arg_unsigned("timeout_ms", (uint32_t)timeout_ms),
	    arg_signed("state", int_result(status, state)), arg_signed("run_status", outcome));
	return status;
}

word wrap_onnxReleaseEvent(word event, struct library *library, const void *site)
{
	struct visit visit = visit_begin(library, site, "onnxReleaseEvent");
	word status;

	if (from_program(visit))
		inference_event_releasing(library, event);
	status = REAL(library, onnxReleaseEvent)(event);
	END(arg_pointer("event", event));
	return status;
}

word wrap_onnxInitGraph(word backend, word properties, word model_size, word model, word weight_count,
			word weights, word graph, word eighth, word ninth, struct library *library,
			const void *site)
{
	struct tensor_text text;

	BEGIN(onnxInitGraph, backend, properties, model_size, model, weight_count, weights, graph, eighth,
	      ninth);
	word handle = word_result(status, graph);
	uint64_t number = succeeded(status) && from_program(visit) ? graph_loaded(library, handle) : 0;

	END(arg_pointer("backend", backend), arg_pointer("graph", handle),
	    arg_unsigned("graph_number", number), arg_unsigned("model_size", model_size),
	    arg_unsigned("weight_count", (uint32_t)weight_count),
	    arg_string("weights", tensors(&text, status, weight_count, weights)));
	return status;
}

word wrap_onnxSetGraphIO(word graph, word input_count, word inputs, word output_count, word outputs,
			 struct library *library, const void *site)
{
	struct tensor_text input_text;
	struct tensor_text output_text;

	BEGIN(onnxSetGraphIO, graph, input_count, inputs, output_count, outputs);
	tensors(&input_text, status, input_count, inputs);
	if (from_program(visit))
		graph_set_inputs(library, graph, input_text.text);
	END(arg_pointer("graph", graph), arg_string("inputs", input_text.text),
	    arg_string("outputs", tensors(&output_text, status, output_count, outputs)));
	return status;
}

word wrap_onnxRunGraph(word graph, word input_fence, word output_fence, struct library *library,
		       const void *site)
{
	struct visit visit = visit_begin(library, site, "onnxRunGraph");
	struct submission run = {.library = library, .site = site, .graph = graph, .tick = inference_tick()};
	struct tensor_text text;
	/* Now, because the call may block while another thread sets the next run's. */
	const char *inputs = graph_inputs(&text, library, graph);
	word status = REAL(library, onnxRunGraph)(graph, input_fence, output_fence);

	if (from_program(visit))
		submitted(&run, status, output_fence, inputs);
	END(arg_pointer("graph", graph), arg_pointer("input_event", fence_event(status, input_fence)),
	    arg_pointer("event", fence_event(status, output_fence)));
	return status;
}

word wrap_onnxSetIOAndRunGraph(word graph, word input_count, word inputs, word output_count, word outputs,
			       word output_fence, word trace_list, struct library *library, const void *site)
{
	struct visit visit = visit_begin(library, site, "onnxSetIOAndRunGraph");
	struct submission run = {.library = library, .site = site, .graph = graph};
	struct tensor_text input_text;
	struct tensor_text output_text;
	word status;

	if (from_program(visit))
		run.list = backend_events_prepare(library, &trace_list);
	run.tick = inference_tick();
	status = REAL(library, onnxSetIOAndRunGraph)(graph, input_count, inputs, output_count, outputs,
						     output_fence, trace_list);
	tensors(&input_text, status, input_count, inputs);
	if (from_program(visit))
		submitted(&run, status, output_fence, input_text.text);
	END(arg_pointer("graph", graph), arg_pointer("event", fence_event(status, output_fence)),
	    arg_string("inputs", input_text.text),
	    arg_string("outputs", tensors(&output_text, status, output_count, outputs)));
	return status;
}

word wrap_onnxReleaseGraph(word graph, struct library *library, const void *site)
{
	struct visit visit = visit_begin(library, site, "onnxReleaseGraph");
	word status;

	if (from_program(visit))
		graph_releasing(library, graph);
	status = REAL(library, onnxReleaseGraph)(graph);
	END(arg_pointer("graph", graph));
	return status;
}

word wrap_onnxReleaseTraceEvents(word list, struct library *library, const void *site)
{
	struct visit visit = visit_begin(library, site, "onnxReleaseTraceEvents");
	word status;

	if (from_program(visit))
		backend_events_before_release(library, list);
	status = REAL(library, onnxReleaseTraceEvents)(list);
	END(arg_pointer("list", list));
	return status;
}

word wrap_onnxSetOption(word name, word value, struct library *library, const void *site)
{
	BEGIN(onnxSetOption, name, value);
	END(arg_string("option", text_if_accepted(status, name)),
	    arg_string("value", text_if_accepted(status, value)));
	return status;
}

word wrap_onnxGetOption(word name, word value, word size, struct library *library, const void *site)
{
	BEGIN(onnxGetOption, name, value, size);
	END(arg_string("option", text_if_accepted(status, name)));
	return status;
}

word wrap_onnxGetCurrentBatchSize(word batch_size, struct library *library, const void *site)
{
	BEGIN(onnxGetCurrentBatchSize, batch_size);
	END(arg_signed("batch_size", (int64_t)word_result(status, batch_size)));
	return status;
}

/* Backends differ on whether an extension's name ends in "Function". */
static enum call extension_named(const char *name)
{
	for (enum call call = 0; call < CALL_COUNT; call++) {
		size_t size = strlen(call_name(call));

		if (call_category(call) == CATEGORY_ONNXIFI && !strncmp(name, call_name(call), size) &&
		    (!name[size] || !strcmp(name + size, "Function")))
			return call;
	}
	return CALL_COUNT;
}

static void intercept_extension(struct library *library, const char *name, function *address)
{
	const void *backend = (const void *)REAL(library, onnxGetExtensionFunctionAddress);
	enum call call = extension_named(name);
	int saved_errno = errno;

	if (call == CALL_COUNT)
		return;
	if (!address_is_ours((const void *)*address)) {
		*address = library_intercept(call, *address, backend);
	} else if (*address == export_of(call)) {
		/* The backend meant its own export, but its reference bound to ours. */
		struct library *meant = resolve_export(call, backend);
		function target = atomic_load(&meant->functions[call]);

		if (!address_is_ours((const void *)target))
			*address = library_intercept(call, target, (const void *)target);
	}
	errno = saved_errno;
}

word wrap_onnxGetExtensionFunctionAddress(word id, word name, word address, struct library *library,
					  const void *site)
{
	BEGIN(onnxGetExtensionFunctionAddress, id, name, address);
	if (name && word_result(status, address))
		intercept_extension(library, (const char *)name, (function *)address);
	if (name && succeeded(status) && extension_named((const char *)name) == CALL_onnxSetIOAndRunGraph)
		backend_ask(library, id);
	END(arg_pointer("backend_id", id), arg_string("extension", (const char *)name));
	return status;
}

static word absent_backend_ids(word ids, word count)
{
	if (count)
		*(size_t *)count = 0;
	return ids ? ONNXIFI_SUCCESS : ONNXIFI_FALLBACK;
}

static word absent_backend(void)
{
	return ONNXIFI_BACKEND_UNAVAILABLE;
}

function onnxifi_absent(enum call call)
{
	return call == CALL_onnxGetBackendIDs ? (function)absent_backend_ids : (function)absent_backend;
}
