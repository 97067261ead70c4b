/* Keeps a sanitizer that the program was built with from seeing libtrace.so. */
#pragma once

#include <stdbool.h>

/* Call it once, at load or before the first capture starts, whichever is earlier. */
void sanitizers_avoid(void);
/* Whether there was one to avoid. It then knows nothing of a thread that we start. */
bool sanitizers_avoided(void);
/* For what the calling thread allocates, until it is called with false. */
void sanitizers_ignore_leaks(bool ignore);
