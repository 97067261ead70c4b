#include "collector/modules.h"

#include "runtime/origin.h"

#include <link.h>
#include <unistd.h>

enum {
	BUILD_ID_MAX_BYTES = 32
};

struct walk {
	struct modules *modules;
	struct trace_file *file;
	unsigned long long loads;
};

static void find_build_id(const uint8_t *at, size_t size, size_t alignment, char *hex)
{
	const uint8_t *end = at + size;

	while (end - at >= (ptrdiff_t)sizeof(ElfW(Nhdr))) {
		const ElfW(Nhdr) *note = (const void *)at;
		const uint8_t *id = at + ((sizeof(*note) + note->n_namesz + alignment - 1) & -alignment);

		at = id + ((note->n_descsz + alignment - 1) & -alignment);
		if (at > end || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != 4 ||
		    memcmp(note + 1, "GNU", 4) != 0 || note->n_descsz > BUILD_ID_MAX_BYTES)
			continue;
		for (size_t i = 0; i < note->n_descsz; i++) {
			hex[2 * i] = "0123456789abcdef"[id[i] >> 4];
			hex[2 * i + 1] = "0123456789abcdef"[id[i] & 15];
		}
	}
}

static const char *full_path(const char *name, char path[PATH_BYTES])
{
	ssize_t size;

	if (name[0] == '/' || (name[0] && !strchr(name, '/')))
		return name;
	if (name[0])
		return path_format(path, "%s/%s", origin.directory, name) ? name : path;
	size = readlink("/proc/self/exe", path, PATH_BYTES - 1);
	path[size < 0 ? 0 : size] = '\0';
	return path;
}

static bool is_first_sight(struct modules *modules, const struct dl_phdr_info *info)
{
	uint64_t hash = hash_text(info->dlpi_name, info->dlpi_addr);

	if (modules->noted.size && memmem(modules->noted.bytes, modules->noted.size, &hash, sizeof(hash)))
		return false;
	return !buffer_append(&modules->noted, &hash, sizeof(hash));
}

static int note_module(struct dl_phdr_info *info, size_t info_size, void *context)
{
	struct walk *walk = context;
	char build_id[2 * BUILD_ID_MAX_BYTES + 1] = "";
	uint64_t start = UINT64_MAX;
	uint64_t end = 0;

	(void)info_size;
	walk->loads = info->dlpi_adds;
	if (walk->loads == walk->modules->loads_seen)
		return 1;
	if (!is_first_sight(walk->modules, info))
		return 0;
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
	     segment++) {
		uint64_t address = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_NOTE)
			find_build_id((const uint8_t *)address, segment->p_memsz,
				      segment->p_align == 8 ? 8 : 4, build_id);
		if (segment->p_type != PT_LOAD)
			continue;
		start = address < start ? address : start;
		end = address + segment->p_memsz > end ? address + segment->p_memsz : end;
	}
	return TRACE_FILE_NOTE(walk->file, "module",
			       arg_string("path", full_path(info->dlpi_name, walk->file->note_text)),
			       arg_string("build_id", build_id), arg_pointer("bias", info->dlpi_addr),
			       arg_pointer("start", start), arg_pointer("end", end));
}

void modules_note_new(struct modules *modules, struct trace_file *file)
{
	struct walk walk = {modules, file, 0};

	if (pthread_mutex_trylock(&modules->lock))
		return;
	dl_iterate_phdr(note_module, &walk);
	modules->loads_seen = walk.loads;
	pthread_mutex_unlock(&modules->lock);
	trace_file_write_notes(file);
}
