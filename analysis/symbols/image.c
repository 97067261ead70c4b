#include "analysis/symbols/image.h"

#include "analysis/util/array.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE: the C++ ABI names it. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct function {
	uint64_t start;
	uint64_t size;
	const char *name;
};

/* Of several names for one function, the last is used: the plainest, as `read` is beside `__libc_read`. */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left;
	const struct function *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (strlen(a->name) != strlen(b->name))
		return strlen(a->name) > strlen(b->name) ? -1 : 1;
	return strcmp(a->name, b->name);
}

static bool load_functions(struct image *image, const struct elf_file *file, unsigned table)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_file_section(file, table, &header);
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_size && name && *name && ARRAY_GROW(image->functions, image->function_count))
			image->functions[image->function_count++] =
				(struct function){symbol.st_value, symbol.st_size, name};
	}
	if (image->function_count)
		qsort(image->functions, image->function_count, sizeof(struct function), compare_functions);
	return image->function_count;
}

const char *image_open(struct image *image, const char *path, const char *build_id)
{
	const char *problem = NULL;

	*image = (struct image){0};
	if (elf_file_open(&image->binary, path)) {
		problem = strerror(errno);
	} else if (!elf_file_has_build_id(&image->binary, build_id)) {
		problem = "its build id is not the one recorded";
		elf_file_close(&image->binary);
	} else {
		image->dwarf = dwarf_begin_elf(image->binary.elf, DWARF_C_READ, NULL);
	}
	if (!image->dwarf)
		elf_file_open_debug(&image->debug, &image->binary, path, build_id);
	if (image->debug.elf) {
		image->dwarf = dwarf_begin_elf(image->debug.elf, DWARF_C_READ, NULL);
		problem = NULL;
	}
	if (!load_functions(image, &image->debug, SHT_SYMTAB) &&
	    !load_functions(image, &image->binary, SHT_SYMTAB))
		load_functions(image, &image->binary, SHT_DYNSYM);
	return problem;
}

void image_close(struct image *image)
{
	free(image->functions);
	dwarf_end(image->dwarf);
	elf_file_close(&image->debug);
	elf_file_close(&image->binary);
	*image = (struct image){0};
}

static const struct function *function_at(const struct image *image, uint64_t address)
{
	const struct function *found;
	size_t high = image->function_count;
	size_t low = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (image->functions[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	found = low ? &image->functions[low - 1] : NULL;
	return found && address - found->start < found->size ? found : NULL;
}

/* Without a symbol version, or a compiler's suffix such as `.cold`, which varies from build to build. */
static char *readable_name(const char *symbol)
{
	char *plain = strndup(symbol, strcspn(symbol, strncmp(symbol, "_Z", 2) ? ".@" : "@"));
	char *demangled;
	char *suffix;
	int status;

	if (!plain || strncmp(plain, "_Z", 2) != 0)
		return plain;
	demangled = __cxa_demangle(plain, NULL, NULL, &status);
	if (!demangled)
		return plain;
	free(plain);
	suffix = strstr(demangled, " [clone ");
	if (suffix)
		*suffix = '\0';
	return demangled;
}

char *image_describe(const struct image *image, uint64_t offset)
{
	const struct function *function = function_at(image, offset);
	/* Traced calls return, so none is the last instruction of its function. */
	bool is_start = function && function->start == offset;
	uint64_t address = is_start ? offset : offset - 1;
	struct source_place place;
	char *name;
	char *text;

	function = function_at(image, address);
	if (!function)
		return NULL;
	place = source_place_of(image->dwarf, address, is_start);
	name = readable_name(place.inlined ? place.inlined : function->name);
	if (!name || !place.file)
		return name;
	if (asprintf(&text, "%s (%s:%d)", name, place.file, place.line) < 0)
		text = NULL;
	free(name);
	return text;
}
