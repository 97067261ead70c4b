#include "analysis/reader/label.h"

#include "common/boundary.h"

const char *pytorch_suffix_find(const char *text)
{
	text += name_without_suffixes(text, strlen(text));
	return *text ? text : NULL;
}

void label_prepare(struct label *label, char *text, struct libtrace_reader *reader,
		   const struct libtrace_process *process, unsigned category)
{
	char *comma;

	utf8_repair(text, label->raw, label->raw_bytes);
	comma = (char *)pytorch_suffix_find(text);
	if (comma)
		*comma = '\0';
	label->suffixes = comma ? comma + 1 : "";
	label->flags = (label->kind & RECORD_CUT ? LIBTRACE_CUT : 0) |
		       (label->kind & RECORD_TRUNCATED ? LIBTRACE_TRUNCATED : 0) |
		       (label->kind & RECORD_FORWARDED ? LIBTRACE_FORWARDED : 0);
	label->shown.name = text;
	if (category == CATEGORY_HOST && !*text)
		label->shown.name = libtrace_site_name(reader, process, label->shown.site);
	label->shown.category = category_name(category);
	label->shown.memo = NULL;
	label->kept = filters_keep_label(&reader->filters, &label->shown, category);
}
