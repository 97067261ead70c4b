#include "analysis/questions/inspect/objects.h"

#include "analysis/util/memory.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE: the linker names it. */
extern const ElfW(Ehdr) __ehdr_start;

/* glibc's /etc/ld.so.cache: this head, the entries, then strings at offsets from the head. */
struct loader_cache {
	char magic[20];
	uint32_t count;
	uint32_t unused[6];
	struct {
		uint32_t flags;
		uint32_t name;
		uint32_t path;
		uint32_t unused[3];
	} entries[];
};

bool is_native(const struct elf_file *file)
{
	GElf_Ehdr head;

	return gelf_getehdr(file->elf, &head) && head.e_machine == __ehdr_start.e_machine &&
	       head.e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS];
}

bool dynamic_value(const struct elf_file *file, int64_t tag, size_t nth, uint64_t *value)
{
	GElf_Shdr header;
	Elf_Data *entries = elf_file_section(file, SHT_DYNAMIC, &header);
	GElf_Dyn entry;

	for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++) {
		if (entry.d_tag == tag && !nth--) {
			*value = entry.d_un.d_val;
			return true;
		}
	}
	return false;
}

static const char *dynamic_text(const struct elf_file *file, int64_t tag, size_t nth)
{
	GElf_Shdr header;
	uint64_t offset;

	return elf_file_section(file, SHT_DYNAMIC, &header) && dynamic_value(file, tag, nth, &offset)
		       ? elf_strptr(file->elf, header.sh_link, offset)
		       : NULL;
}

/* Takes `path` over, and gives it back if the loader would accept that file. */
static char *if_loadable(char *path)
{
	struct elf_file file;
	bool loadable = !elf_file_open(&file, path) && is_native(&file);

	elf_file_close(&file);
	if (loadable)
		return path;
	free(path);
	return NULL;
}

/* `owner` is the file whose directory $ORIGIN stands for. */
static char *search_list(const char *list, const char *owner, const char *name)
{
	int origin_size = (int)(strrchr(owner, '/') - owner);
	char *copy = text_copy(list ? list : "");
	char *rest = *copy ? copy : NULL;
	char *found = NULL;

	for (const char *entry; !found && (entry = strsep(&rest, ":"));) {
		size_t skip = !strncmp(entry, "$ORIGIN", 7) ? 7 : !strncmp(entry, "${ORIGIN}", 9) ? 9 : 0;

		found = if_loadable(text_format("%.*s%s/%s", skip ? origin_size : 0, owner,
						*entry ? entry + skip : ".", name));
	}
	free(copy);
	return found;
}

static char *search_cache(const char *name)
{
	enum {
		CACHE_MAX_BYTES = 4 << 20
	};
	FILE *file = fopen("/etc/ld.so.cache", "rbe");
	char *bytes = allocate(CACHE_MAX_BYTES + 1, 1);
	size_t size = file ? fread(bytes, 1, CACHE_MAX_BYTES, file) : 0;
	const struct loader_cache *cache = (const void *)bytes;
	bool valid = !memcmp(cache->magic, "glibc-ld.so.cache1.1", sizeof(cache->magic)) &&
		     sizeof(*cache) + cache->count * sizeof(cache->entries[0]) <= size;
	char *found = NULL;

	for (size_t i = 0; valid && i < cache->count && !found; i++)
		if (cache->entries[i].name < size && cache->entries[i].path < size &&
		    !strcmp(bytes + cache->entries[i].name, name))
			found = if_loadable(text_copy(bytes + cache->entries[i].path));
	if (file)
		fclose(file);
	free(bytes);
	return found;
}

/* In the order of ld.so(8). */
static char *search(const struct objects *objects, size_t asker, const char *runpath, const char *name)
{
	const char *program = objects->list[0].path;
	char *found = NULL;

	if (strchr(name, '/'))
		return if_loadable(text_copy(name));
	for (size_t i = asker; !runpath && !found; i = objects->list[i].parent) {
		found = search_list(objects->list[i].rpath, objects->list[i].path, name);
		if (!i)
			break;
	}
	found = found ?: search_list(getenv("LD_LIBRARY_PATH"), program, name);
	found = found ?: search_list(runpath, objects->list[asker].path, name);
	found = found ?: search_cache(name);
	return found ?: search_list("/lib64:/usr/lib64:/lib:/usr/lib", program, name);
}

static bool is_listed(const struct objects *objects, const char *name)
{
	for (size_t i = 1; i < objects->count; i++)
		if (!strcmp(objects->list[i].name, name))
			return true;
	return false;
}

static void add_dependencies(struct objects *objects, size_t asker)
{
	const char *runpath;
	const char *rpath;
	const char *name;
	struct elf_file file;

	if (!objects->list[asker].path || elf_file_open(&file, objects->list[asker].path))
		return;
	runpath = dynamic_text(&file, DT_RUNPATH, 0);
	rpath = dynamic_text(&file, DT_RPATH, 0);
	if (rpath && !runpath)
		objects->list[asker].rpath = text_copy(rpath);
	for (size_t i = 0; (name = dynamic_text(&file, DT_NEEDED, i)); i++) {
		if (!is_listed(objects, name)) {
			struct object found = {text_copy(name), search(objects, asker, runpath, name), asker,
					       NULL};

			*APPEND(objects->list, objects->count) = found;
		}
	}
	elf_file_close(&file);
}

void objects_find(struct objects *objects, const char *program)
{
	*objects = (struct objects){0};
	*APPEND(objects->list, objects->count) =
		(struct object){.name = text_copy(basename(program)), .path = realpath(program, NULL)};
	for (size_t i = 0; i < objects->count; i++)
		add_dependencies(objects, i);
}

void objects_free(struct objects *objects)
{
	for (size_t i = 0; i < objects->count; i++) {
		free(objects->list[i].name);
		free(objects->list[i].path);
		free(objects->list[i].rpath);
	}
	free(objects->list);
}
