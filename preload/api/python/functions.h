/* The category `python`: a range for each call of a function that is written in Python. */
#pragma once

#include <stdbool.h>

/* As python_runtime_attach(). */
void python_functions_attach(void);

/* The two ways to hear of calls: from 3.12 on, and before. */
bool monitoring_try_start(void);
bool frame_hook_try_start(void);
/* If LOADED_LATE. Each does nothing unless it has been started. */
void monitoring_stop(void);
void frame_hook_stop(void);
