/*
 * Equal names in two NVTX domains, or in two Python modules, mean different things. People read and write
 * such a name as DOMAIN:NAME.
 */
#pragma once

#include "analysis/util/memory.h"
#include "libtrace/reader.h"

#include <fnmatch.h>
#include <string.h>

/* Empty if it has none. In other categories the source is a library, which does not change what a name means.
 */
static inline const char *label_domain(const struct libtrace_label *label)
{
	return label->source[0] && (!strcmp(label->category, "nvtx") || !strcmp(label->category, "python"))
		       ? label->source
		       : "";
}

/* DOMAIN:NAME, or only the name if the domain is empty or NULL. The caller frees it. */
static inline char *name_title(const char *domain, const char *name)
{
	return domain && *domain ? text_format("%s:%s", domain, name) : text_copy(name);
}

/* What follows "DOMAIN:" in `text`, or NULL. So ":read" means the `read` that has no domain. */
static inline const char *after_domain(const char *text, const char *domain)
{
	size_t size = strlen(domain);

	return !strncmp(text, domain, size) && text[size] == ':' ? text + size + 1 : NULL;
}

/* Whether `text` is the name, with or without its domain. */
static inline bool name_is(const char *text, const char *domain, const char *name)
{
	const char *rest = after_domain(text, domain);

	return !strcmp(text, name) || (rest && !strcmp(rest, name));
}

/* The same for a glob. Equality counts too, since names often hold brackets. */
static inline bool name_fits(const char *glob, const char *domain, const char *name)
{
	const char *rest = after_domain(glob, domain);

	return name_is(glob, domain, name) || !fnmatch(glob, name, 0) || (rest && !fnmatch(rest, name, 0));
}
