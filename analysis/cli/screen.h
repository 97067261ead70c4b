/* The terminal on stdout, as a full-screen view. An exit restores it, as does a signal that stops us. */
#pragma once

#include <stddef.h>

enum screen_event {
	SCREEN_FAILED = -1,
	SCREEN_TIMEOUT,
	SCREEN_REDRAW,
	SCREEN_QUIT
};

int screen_enter(void);
void screen_leave(void);
size_t screen_rows(void);
size_t screen_columns(void);
/* Shows what fits of `text`, whose only control character is the newline that ends each line. */
void screen_show(const char *text);
enum screen_event screen_wait(int timeout_ms);
