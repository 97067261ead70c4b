/* Keeps a sanitizer that the program was built with from seeing libtrace.so. */
#pragma once

/* Call it once, at load or before the first capture starts, whichever is earlier. */
void sanitizers_avoid(void);
