#include "collector/modules.h"

#include "runtime/origin.h"
#include "runtime/test_point.h"

#include <unistd.h>

enum {
	BUILD_ID_MAX_BYTES = 32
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

static bool is_first_sight(struct modules *modules)
{
	uint64_t hash = hash_text(modules->name, modules->walk.object.bias);

	if (modules->noted.size && memmem(modules->noted.bytes, modules->noted.size, &hash, sizeof(hash)))
		return false;
	return !buffer_append(&modules->noted, &hash, sizeof(hash));
}

static void read_build_id(struct modules *modules, char *hex)
{
	const struct object *object = &modules->walk.object;

	for (size_t i = 0; i < modules->walk.segments.count; i++) {
		const ElfW(Phdr) *segment = &modules->walk.segments.items[i];
		size_t size =
			segment->p_memsz < sizeof(modules->notes) ? segment->p_memsz : sizeof(modules->notes);

		if (segment->p_type == PT_NOTE &&
		    object_read(object, modules->notes, object->bias + segment->p_vaddr, size))
			find_build_id(modules->notes, size, segment->p_align == 8 ? 8 : 4, hex);
	}
}

/* Another object may lie between this one's code and its data. */
static uintptr_t end_of_code(const struct loader_walk *walk)
{
	uintptr_t end = walk->object.start;

	for (size_t i = 0; i < walk->segments.count; i++) {
		const ElfW(Phdr) *segment = &walk->segments.items[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			end = walk->object.bias + segment->p_vaddr + segment->p_memsz;
	}
	return end;
}

static int note_module(struct modules *modules, struct trace_file *file)
{
	const struct object *object = &modules->walk.object;
	char build_id[2 * BUILD_ID_MAX_BYTES + 1] = "";

	if (!object_read_text(object, modules->name, object->name, sizeof(modules->name)))
		return 0;
	read_build_id(modules, build_id);
	if (!loader_still_has(&modules->walk) || !is_first_sight(modules))
		return 0;
	return TRACE_FILE_NOTE(file, "module", arg_string("path", full_path(modules->name, file->note_text)),
			       arg_string("build_id", build_id), arg_pointer("bias", object->bias),
			       arg_pointer("start", object->start),
			       arg_pointer("end", end_of_code(&modules->walk)));
}

void modules_note_new(struct modules *modules, struct trace_file *file)
{
	uint64_t loads = loader_load_count();

	if (loads != modules->loads_seen) {
		modules->loads_seen = loads;
		modules->walk = (struct loader_walk){0};
		while (loader_next(&modules->walk) && !note_module(modules, file))
			TEST_POINT("modules.noted");
	}
	trace_file_write_notes(file);
}
