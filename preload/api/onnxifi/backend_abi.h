/* Evidence of a backend's ABI revision. Gathering it leaves dlerror() and the program's look-ups alone. */
#pragma once

#include "preload/hook/library.h"

/* Its own onnxReleaseTraceEvents, or NULL. That came with onnxSetIOAndRunGraph's seventh parameter. */
function backend_release_function(const struct library *library);
/* Whether the backend has a function that is newer than the last layout of trace events. */
bool backend_is_recent(const struct library *library);
/* The backend's own function for `call`, as far as the program's look-ups and the exports tell; or NULL. */
function backend_function(const struct library *library, enum call call);
/* With LIBTRACE_BACKEND_EVENTS on, asks for the extensions that the program may never look up. */
void backend_ask(const struct library *library, onnxifi_handle id);
