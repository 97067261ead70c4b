/* A field of CSV: quoted if need be, and with a leading ' if a spreadsheet would take it as a formula. */
#pragma once

#include <stdio.h>

void put_csv_field(FILE *out, const char *text);
