#include "preload/api/onnxifi/backend_abi.h"

#include "runtime/capture.h"
#include "runtime/loader.h"

#include <stdio.h>

/* Extensions that tell of a revision. All but the first are newer than the last layout of trace events. */
static const enum call telling_calls[] = {CALL_onnxReleaseTraceEvents, CALL_onnxWaitEventFor,
					  CALL_onnxSetOption, CALL_onnxGetOption,
					  CALL_onnxGetCurrentBatchSize};

/* By channel, which all slots of one library share. */
static struct backend {
	_Atomic(function) examined; /* the function whose object gave `exported`; a reload changes it */
	_Atomic(function) exported[END_OF_onnxifi - FIRST_OF_onnxifi];
	_Atomic(function) answered[END_OF_onnxifi - FIRST_OF_onnxifi];
} backends[CHANNEL_LIMIT];

static size_t place_of(enum call call)
{
	return call - FIRST_OF_onnxifi;
}

/* Not by dlsym, which takes the loader's lock, and erases a message that the program has yet to fetch. */
static void examine(struct backend *backend, function member)
{
	KEEP_ERRNO();
	struct loader_walk walk = {0};
	struct symbol_tables tables;
	ElfW(Sym) symbol;

	if (loader_walk_to(&walk, (const void *)member) &&
	    object_read_tables(&walk.object, &walk.segments, &tables))
		for (enum call call = FIRST_OF_onnxifi; call < END_OF_onnxifi; call++)
			if (object_find_symbol(&tables, call_name(call), &symbol) &&
			    ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
				atomic_store(&backend->exported[place_of(call)],
					     (function)(walk.object.bias + symbol.st_value));
	atomic_store(&backend->examined, member);
}

static function looked_up(uint8_t channel, enum call call)
{
	function found = NULL;

	for (size_t i = 0; !found && i < LIBRARY_LIMIT; i++)
		if (library_channel(&libraries[i]) == channel)
			found = atomic_load(&libraries[i].functions[call]);
	return found;
}

function backend_function(const struct library *library, enum call call)
{
	uint8_t channel = library_channel(library);
	struct backend *backend = &backends[channel];
	function submit = (function)REAL(library, onnxSetIOAndRunGraph);
	function found;

	/* Libraries share the category's own channel, so it does not identify one. */
	if (channel < CATEGORY_COUNT)
		return NULL;
	if (submit && submit != atomic_load(&backend->examined))
		examine(backend, submit);
	if ((found = atomic_load(&backend->answered[place_of(call)])) ||
	    (found = atomic_load(&backend->exported[place_of(call)])))
		return found;
	return looked_up(channel, call);
}

function backend_release_function(const struct library *library)
{
	return backend_function(library, CALL_onnxReleaseTraceEvents);
}

bool backend_is_recent(const struct library *library)
{
	for (size_t i = 1; i < COUNT_OF(telling_calls); i++)
		if (backend_function(library, telling_calls[i]))
			return true;
	return false;
}

/* Backends differ on whether an extension's name ends in "Function". */
static function answer_for(onnxGetExtensionFunctionAddress_function *ask, onnxifi_handle id, enum call call)
{
	static const char suffixes[][9] = {"Function", ""};

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		function answer = NULL;
		char name[64];

		snprintf(name, sizeof(name), "%s%s", call_name(call), suffixes[i]);
		/* An answer that is ours means the backend's own export, which examine() finds. */
		if (ask(id, name, &answer) == ONNXIFI_SUCCESS && answer)
			return address_is_ours((const void *)answer) ? NULL : answer;
	}
	return NULL;
}

void backend_ask(const struct library *library, onnxifi_handle id)
{
	struct backend *backend = &backends[library_channel(library)];
	KEEP_ERRNO();
	function ask;

	if (!capture_settings()->backend_events ||
	    !(ask = looked_up(library_channel(library), CALL_onnxGetExtensionFunctionAddress)))
		return;
	for (size_t i = 0; i < COUNT_OF(telling_calls); i++) {
		function answer =
			answer_for((onnxGetExtensionFunctionAddress_function *)ask, id, telling_calls[i]);

		if (answer)
			atomic_store(&backend->answered[place_of(telling_calls[i])], answer);
	}
}
