#include "analysis/symbols/sites.h"

#include "analysis/symbols/image.h"
#include "analysis/util/array.h"
#include "common/utf8.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	OPEN_IMAGES_MAX = 16
};

struct binary {
	char *build_id; /* follows the path */
	bool replaced;  /* it has no build id, and was written after the process loaded it */
	bool unusable;
	char path[];
};

struct name {
	const struct binary *binary; /* NULL if `offset` is an address in no known module */
	uint64_t offset;
	char text[];
};

struct open_image {
	const struct binary *binary;
	uint64_t last_use;
	struct image image;
};

static int compare_binaries(const void *left, const void *right)
{
	const struct binary *a = left;
	const struct binary *b = right;

	return strcmp(a->build_id, b->build_id) ?: strcmp(a->path, b->path) ?: ORDER(a->replaced, b->replaced);
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left;
	const struct name *b = right;

	return ORDER((uintptr_t)a->binary, (uintptr_t)b->binary) ?: ORDER(a->offset, b->offset);
}

static bool written_since(const char *path, double wall_ns)
{
	struct stat status;

	return !stat(path, &status) &&
	       (double)status.st_mtim.tv_sec * 1e9 + (double)status.st_mtim.tv_nsec > wall_ns;
}

struct binary *sites_binary(struct sites *sites, const char *path, const char *build_id, double wall_ns)
{
	struct binary *binary = calloc(1, sizeof(*binary) + strlen(path) + strlen(build_id) + 2);
	struct binary **kept;

	if (!binary)
		return NULL;
	binary->build_id = strcpy(stpcpy(binary->path, path) + 1, build_id);
	binary->replaced = !*build_id && written_since(path, wall_ns);
	kept = tsearch(binary, &sites->binaries, compare_binaries);
	if (!kept || *kept != binary)
		free(binary);
	return kept ? *kept : NULL;
}

/* NULL too if one module took the place of another, since a site does not say which it was in. */
static const struct module *module_at(struct sites *sites, struct address_space *space, uint64_t site)
{
	const struct module *found = NULL;

	for (size_t i = 0; i < space->count; i++) {
		const struct module *module = &space->modules[i];

		if (site < module->start || site >= module->end)
			continue;
		if (found && (found->binary != module->binary || found->bias != module->bias)) {
			if (!space->warned)
				snprintf(sites->warning, sizeof(sites->warning),
					 "%s and %s had the same addresses in turn; showing those in hex",
					 found->binary->path, module->binary->path);
			space->warned = true;
			return NULL;
		}
		found = module;
	}
	return found;
}

static const struct image *image_of(struct sites *sites, struct binary *binary)
{
	struct open_image *slot = sites->open = sites->open ?: calloc(OPEN_IMAGES_MAX, sizeof(*slot));
	const char *problem;

	if (!slot || binary->unusable)
		return NULL;
	for (struct open_image *other = slot; other < sites->open + OPEN_IMAGES_MAX && slot->binary != binary;
	     other++)
		if (other->binary == binary || other->last_use < slot->last_use)
			slot = other;
	slot->last_use = ++sites->uses;
	if (slot->binary == binary)
		return &slot->image;
	image_close(&slot->image);
	slot->binary = binary;
	problem = binary->replaced ? "it has no build id, and is newer than the trace"
				   : image_open(&slot->image, binary->path, binary->build_id);
	if (problem)
		snprintf(sites->warning, sizeof(sites->warning), "no symbols from %s: %s; showing offsets",
			 binary->path, problem);
	binary->unusable = problem;
	return problem ? NULL : &slot->image;
}

static char *describe(struct sites *sites, struct binary *binary, uint64_t offset)
{
	const struct image *image = binary ? image_of(sites, binary) : NULL;
	char *text = image ? image_describe(image, offset) : NULL;

	if (text || asprintf(&text, "%s%s0x%" PRIx64, binary ? basename(binary->path) : "", binary ? "+" : "",
			     offset) > 0)
		return text;
	return NULL;
}

static const char *keep_name(struct sites *sites, const struct name *key, const char *text)
{
	struct name *name = text ? malloc(sizeof(*name) + 3 * strlen(text) + 1) : NULL;

	if (!name)
		return "?";
	*name = *key;
	utf8_repair(name->text, text, strlen(text));
	if (tsearch(name, &sites->names, compare_names))
		return name->text;
	free(name);
	return "?";
}

static const char *name_of(struct sites *sites, struct binary *binary, uint64_t offset)
{
	struct name key = {binary, offset};
	struct name **kept = tfind(&key, &sites->names, compare_names);
	char *text = kept ? NULL : describe(sites, binary, offset);
	const char *name = kept ? (*kept)->text : keep_name(sites, &key, text);

	free(text);
	return name;
}

uint64_t sites_add_named(struct sites *sites, const char *text)
{
	/* No program has an address with the top bit. */
	struct name key = {NULL, XXH64(text, strlen(text), 0) | 1ULL << 63};

	if (!tfind(&key, &sites->names, compare_names))
		keep_name(sites, &key, text);
	return key.offset;
}

const char *sites_name(struct sites *sites, struct address_space *space, uint64_t site)
{
	const struct module *module;

	sites->warning[0] = '\0';
	module = space ? module_at(sites, space, site) : NULL;
	return module ? name_of(sites, module->binary, site - module->bias) : name_of(sites, NULL, site);
}

uint64_t sites_follow_tail_call(struct sites *sites, const struct address_space *space, uint64_t site)
{
	/* A copy, which is as good as warned. */
	const struct module *module =
		module_at(sites, &(struct address_space){space->modules, space->count, true}, site);
	const struct image *image = module ? image_of(sites, module->binary) : NULL;

	return image ? image_follow_tail_call(image, site - module->bias) + module->bias : site;
}

void sites_free(struct sites *sites)
{
	for (size_t i = 0; sites->open && i < OPEN_IMAGES_MAX; i++)
		image_close(&sites->open[i].image);
	free(sites->open);
	tdestroy(sites->names, free);
	tdestroy(sites->binaries, free);
}
