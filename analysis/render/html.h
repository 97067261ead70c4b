/* Text for an element or a quoted attribute, in HTML or XML. */
#pragma once

#include <stdio.h>

void put_html(FILE *out, const char *text);
