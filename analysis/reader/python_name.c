#include "analysis/reader/python_name.h"

#include "format/python_name.h"

#include <stdio.h>
#include <stdlib.h>

void python_name_place(struct label *label, char *place, struct libtrace_reader *reader,
		       struct made_name **made)
{
	size_t size = strlen(label->shown.name) + strlen(place) + sizeof(" file = " OWN_SUFFIX "line = ");
	char *module = strsep(&place, PYTHON_NAME_SEPARATOR);
	const char *line = strsep(&place, PYTHON_NAME_SEPARATOR);
	/* A name is cut if its range began in a pause. */
	struct made_name *text = place ? malloc(sizeof(*text) + size) : NULL;

	module[text_fit(module, PYTHON_MODULE_MAX_BYTES)] = '\0';
	label->shown.source = module;
	label->suffixes = "";
	if (!text)
		return;
	snprintf(text->text, size, "%s (%s:%s)", label->shown.name, place, line);
	pthread_mutex_lock(&reader->sites_lock);
	label->shown.site = sites_add_named(&reader->sites, text->text);
	pthread_mutex_unlock(&reader->sites_lock);
	snprintf(text->text, size, " file = %s" OWN_SUFFIX "line = %s", place, line);
	label->suffixes = text->text;
	text->next = *made;
	*made = text;
}
