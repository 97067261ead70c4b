/* A program's text stays text, wherever it goes. All of these take valid UTF-8, as the reader gives it. */
#pragma once

#include <stdio.h>

/* Control characters are spelt out, as \n or \x1b. Returns the columns used; `out` may be NULL. */
size_t put_terminal(FILE *out, const char *text);
/* With its quotes. */
void put_json_string(FILE *out, const char *text);
/* Quoted if need be; a leading ' keeps a spreadsheet from taking it as a formula. */
void put_csv_field(FILE *out, const char *text);
void put_markdown(FILE *out, const char *text);
/* For an element's text or a quoted attribute, in HTML or XML. */
void put_html(FILE *out, const char *text);
/* A JSON string that is safe inside a script element, and that reads as put_html() shows it. */
void put_script_string(FILE *out, const char *text);
