/* Expands every descriptor, each time it is included. Define the kinds of row that you want beforehand. */
#ifndef API
#define API(id, name, category, route, ...) __VA_ARGS__
#endif
#ifndef CALL
#define CALL(...)
#endif
#ifndef PROBE
#define PROBE(...)
#endif
#ifndef SLOTS
#define SLOTS(...)
#endif
#ifndef INNER_SLOTS
#define INNER_SLOTS(...) SLOTS(__VA_ARGS__)
#endif
#ifndef EXPORT
#define EXPORT(...)
#endif
#ifndef ON_LOAD
#define ON_LOAD(...)
#endif
#ifndef ON_READY
#define ON_READY(...)
#endif
#ifndef ON_LOOK_UP
#define ON_LOOK_UP(...)
#endif
#ifndef SIGN
#define SIGN(...)
#endif

#include "preload/apis.h"

#undef API
#undef CALL
#undef PROBE
#undef SLOTS
#undef INNER_SLOTS
#undef EXPORT
#undef ON_LOAD
#undef ON_READY
#undef ON_LOOK_UP
#undef SIGN
