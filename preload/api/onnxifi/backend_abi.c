#include "preload/api/onnxifi/backend_abi.h"

#include "runtime/capture.h"

#include <dlfcn.h>
#include <link.h>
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

static const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return (const void *)(entry->d_un.d_ptr +
					      (entry->d_un.d_ptr < object->l_addr ? object->l_addr : 0));
	return NULL;
}

/* Only the hash tables tell how many dynamic symbols there are. */
static size_t symbol_count(const struct link_map *object)
{
	const uint32_t *classic = dynamic_table(object, DT_HASH);
	const uint32_t *gnu = dynamic_table(object, DT_GNU_HASH);
	const uint32_t *buckets;
	uint32_t last = 0;

	if (!gnu)
		return classic ? classic[1] : 0;
	buckets = gnu + 4 + gnu[2] * (sizeof(ElfW(Addr)) / sizeof(*gnu));
	for (uint32_t i = 0; i < gnu[0]; i++)
		last = buckets[i] > last ? buckets[i] : last;
	if (last < gnu[1])
		return 0;
	while (!(buckets[gnu[0] + last - gnu[1]] & 1))
		last++;
	return last + 1;
}

/* Not by dlsym, which would erase a message that the program has yet to fetch from dlerror(). */
static void read_exports(struct backend *backend, const struct link_map *object)
{
	const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
	const char *names = dynamic_table(object, DT_STRTAB);
	size_t count = symbols && names ? symbol_count(object) : 0;

	for (size_t i = 0; i < count; i++) {
		enum call call = call_named(names + symbols[i].st_name);

		if (call >= FIRST_OF_onnxifi && call < END_OF_onnxifi && symbols[i].st_shndx != SHN_UNDEF &&
		    ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC)
			atomic_store(&backend->exported[place_of(call)],
				     (function)(object->l_addr + symbols[i].st_value));
	}
}

static void examine(struct backend *backend, function member)
{
	KEEP_ERRNO();
	void *object;
	Dl_info info;

	if (dladdr1((const void *)member, &info, &object, RTLD_DL_LINKMAP))
		read_exports(backend, object);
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
		/* An answer that is ours means the backend's own export, which read_exports() finds. */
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
