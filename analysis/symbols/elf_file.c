#include "analysis/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"

int elf_file_open(struct elf_file *file, const char *path)
{
	struct stat status;

	*file = (struct elf_file){0};
	if (stat(path, &status))
		return -1;
	/* A trace names the path, and opening a FIFO or a device could block. */
	if (S_ISREG(status.st_mode)) {
		file->fd = open(path, O_RDONLY | O_CLOEXEC);
		if (file->fd < 0)
			return -1;
		elf_version(EV_CURRENT);
		file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
		if (elf_kind(file->elf) == ELF_K_ELF)
			return 0;
		elf_end(file->elf);
		close(file->fd);
		*file = (struct elf_file){0};
	}
	errno = ENOEXEC;
	return -1;
}

void elf_file_close(struct elf_file *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	close(file->fd);
	*file = (struct elf_file){0};
}

bool elf_file_has_build_id(const struct elf_file *file, const char *build_id)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);

	if (size <= 0)
		return !*build_id;
	if (strlen(build_id) != 2 * (size_t)size)
		return false;
	for (ssize_t i = 0; i < size; i++) {
		char hex[3];

		snprintf(hex, sizeof(hex), "%02x", ((const unsigned char *)bytes)[i]);
		if (memcmp(hex, build_id + 2 * i, 2) != 0)
			return false;
	}
	return true;
}

static __attribute__((format(printf, 3, 4))) bool try_debug(struct elf_file *debug, const char *build_id,
							    const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (!elf_file_open(debug, path) && !elf_file_has_build_id(debug, build_id))
		elf_file_close(debug);
	return debug->elf;
}

void elf_file_open_debug(struct elf_file *debug, const struct elf_file *binary, const char *path,
			 const char *build_id)
{
	char directory[PATH_MAX];
	const char *link;
	GElf_Word checksum;

	if (strlen(build_id) < 2 ||
	    try_debug(debug, build_id, DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2))
		return;
	link = binary->elf ? dwelf_elf_gnu_debuglink(binary->elf, &checksum) : NULL;
	if (!link || !realpath(path, directory)) {
		try_debug(debug, build_id, "%s.debug", path);
		return;
	}
	*strrchr(directory, '/') = '\0';
	if (!try_debug(debug, build_id, "%s/.debug/%s", directory, link) &&
	    !try_debug(debug, build_id, DEBUG_ROOT "%s/%s", directory, link))
		try_debug(debug, build_id, "%s/%s", directory, link);
}

Elf_Data *elf_file_section(const struct elf_file *file, unsigned type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}
