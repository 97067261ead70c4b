/* The category `python_runtime`: collections, imports and waits for the GIL. */
#pragma once

/*
 * Called with the GIL, once in the life of each main interpreter, so again after a second initialisation.
 * The interpreter may be amid its first imports, when only built-in modules can be had. The caller clears any
 * exception that is left.
 */
void python_runtime_attach(void);
