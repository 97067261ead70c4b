#include "common/boundary.h"

const char *boundary_parse(struct span text, bool may_be_paused, struct boundary *boundary)
{
	const char *colon = memrchr(text.text, ':', text.size);
	struct boundary parsed = {.kind = BOUNDARY_NAME, .value = 1};

	if (colon &&
	    parse_count(span_trim(colon + 1, (size_t)(text.text + text.size - colon - 1)), &parsed.value)) {
		text = span_trim(text.text, (size_t)(colon - text.text));
		if (!parsed.value || !text.size)
			return "is not NAME:N, with N from 1";
	} else if (span_is(text, "paused")) {
		if (!may_be_paused)
			return "is only for the start";
		parsed.kind = BOUNDARY_PAUSED;
	} else if (parse_duration(text, &parsed.value)) {
		parsed.kind = BOUNDARY_TIME;
	} else if (strspn(text.text, "0123456789.") >= text.size) {
		return "needs a unit, as in 30s, or :1 if it is a name";
	}
	if (text.size >= sizeof(parsed.name))
		return "is too long";
	memcpy(parsed.name, text.text, text.size);
	parsed.name_bytes = text.size;
	*boundary = parsed;
	return NULL;
}

size_t name_without_suffixes(const char *name, size_t size)
{
	static const char suffixes[][20] = {", seq = ", ", op_id = ", ", sizes = ", ", input_op_ids = "};
	const char *end = name + size;

	for (const char *at = name; end - at > 2; at++) {
		if (!memcmp(at, OWN_SUFFIX, strlen(OWN_SUFFIX)))
			return (size_t)(at - name);
		/* Most commas are in lists of numbers. */
		if (at[0] != ',' || at[2] < 'a')
			continue;
		for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
			size_t length = strlen(suffixes[i]);

			if ((size_t)(end - at) > length && !memcmp(at, suffixes[i], length) && at[length] &&
			    strchr("0123456789-[", at[length]))
				return (size_t)(at - name);
		}
	}
	return size;
}
