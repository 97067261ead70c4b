/* An ELF file on this machine, and its separate debug file. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* All zero while it is closed. */
struct elf_file {
	Elf *elf;
	int fd;
};

/* -1, with errno set, unless `path` is a regular file in ELF format. */
int elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);
/* `build_id` is in hex, and empty for a file that has none. */
bool elf_file_has_build_id(const struct elf_file *file, const char *build_id);
/* Opens the debug file of `binary`, which may be closed, if there is one on disk where GDB would look. */
void elf_file_open_debug(struct elf_file *debug, const struct elf_file *binary, const char *path,
			 const char *build_id);
/* The contents of the first section of this type, or NULL. */
Elf_Data *elf_file_section(const struct elf_file *file, unsigned type, GElf_Shdr *header);
