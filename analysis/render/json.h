/* The one writer of JSON: for answers, and for exports that stream their events. It places the commas. */
#pragma once

#include "analysis/render/table.h"

/* Set the first members, and zero the rest. */
struct json {
	FILE *out;
	int indent;     /* of a table's rows, for each level */
	bool in_script; /* texts are made safe inside a script element, and read as HTML pages show them */

	bool after_item;
	int line_break; /* before the next item: 0 for none, else 1 + its indent */
};

/* Each writes a member of an object or, if `key` is NULL, an element of an array. */
void json_open(struct json *json, const char *key, char bracket);
void json_text(struct json *json, const char *key, const char *text);
void json_integer(struct json *json, const char *key, int64_t value);
/* NaN and the infinities are strings. */
void json_real(struct json *json, const char *key, double value);
void json_flag(struct json *json, const char *key, bool flag);
/* What is JSON already. */
void json_literal(struct json *json, const char *key, const char *literal);
void json_value(struct json *json, const char *key, const struct value *value);

void json_close(struct json *json, char bracket);
/* The next item starts a line. */
void json_new_line(struct json *json, int indent);
