#include "analysis/questions/inspect/uses.h"

#include "analysis/util/message.h"
#include "format/args.h"
#include "preload/hook/calls.h"

#include <string.h>

enum sign {
	IMPORTED = 1,
	DEFINED = 2,
	QUOTED = 4 /* its name is a string in the file's data, as a call of dlsym() needs */
};

#define API_ROCTX "ROCTX"
#define API_ONNXIFI "ONNXIFI"
#define API_USER "omnitrace"

static const struct {
	const char *api;
	const char *symbol;
} calls[] = {
#define X(category, symbol, ...) {API_##category, #symbol},
	CALL_TABLE(X, )
#undef X
};

static bool is_quoted(const struct elf_file *file, const char *text)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
		    (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
			continue;
		data = elf_getdata(section, NULL);
		if (data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text) + 1))
			return true;
	}
	return false;
}

static bool is_symbol(const char *name, const char *wanted)
{
	return !strcmp(name, wanted);
}

static bool is_call_of(const char *name, const char *api)
{
	/* Most names in a large library are mangled, and none of ours is. */
	for (size_t i = 0; *name != '_' && i < COUNT_OF(calls); i++)
		if (!strcmp(name, calls[i].symbol))
			return !strcmp(api, calls[i].api);
	return false;
}

static unsigned signs_in_table(const struct elf_file *file, unsigned table,
			       bool (*matches)(const char *name, const char *wanted), const char *wanted)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_file_section(file, table, &header);
	unsigned signs = 0;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (name && matches(name, wanted))
			signs |= symbol.st_shndx == SHN_UNDEF ? IMPORTED : DEFINED;
	}
	return signs;
}

static bool imports(const struct elf_file *file, const char *symbol)
{
	return signs_in_table(file, SHT_DYNSYM, is_symbol, symbol) & IMPORTED;
}

static unsigned signs_of_api(const struct elf_file *file, const char *api, bool is_program)
{
	unsigned signs = signs_in_table(file, SHT_DYNSYM, is_call_of, api);

	if (is_program)
		signs |= signs_in_table(file, SHT_SYMTAB, is_call_of, api) & DEFINED;
	if (signs || !imports(file, "dlsym"))
		return signs;
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (!strcmp(calls[i].api, api) && is_quoted(file, calls[i].symbol))
			return QUOTED;
	return 0;
}

static void add(struct uses *uses, const char *api, const char *route, const char *object, bool traced)
{
	*APPEND(uses->list, uses->count) = (struct use){api, route, text_copy(object), traced};
}

void uses_add_from(struct uses *uses, const char *path, const char *name, bool is_program)
{
	static const char *const apis[] = {API_ROCTX, API_ONNXIFI, API_USER};
	struct elf_file file;

	if (elf_file_open(&file, path))
		return;
	for (size_t i = 0; i < COUNT_OF(apis); i++) {
		unsigned signs = signs_of_api(&file, apis[i], is_program);

		if (signs & IMPORTED)
			add(uses, apis[i], "linked", name, true);
		else if (signs == QUOTED)
			add(uses, apis[i], "dlsym", name, true);
		if (signs & DEFINED && is_program)
			add(uses, apis[i], "built in, so not traced: link its shared library instead", name,
			    false);
	}
	if (is_quoted(&file, "NVTX_INJECTION64_PATH"))
		add(uses, "NVTX", "injection", name, true);
	if (is_quoted(&file, "libtrace_emit"))
		add(uses, "libtrace.h", "dlsym", name, true);
	if (imports(&file, "__cyg_profile_func_enter"))
		add(uses, "host", "-finstrument-functions, traced only with --categories +host", name, false);
	elf_file_close(&file);
}
