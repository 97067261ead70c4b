#include "analysis/questions/inspect/runtimes.h"

#include "analysis/model/events.h"
#include "analysis/util/dictionary.h"
#include "analysis/util/memory.h"
#include "common/api_catalog.h"
#include "common/parse.h"

#include <ctype.h>
#include <string.h>

enum {
	USERS_NAMED = 3,
	SPELLING_BYTES = 64
};

/* What one file shows of one API. */
struct evidence {
	bool imports;
	bool needs; /* not by a weak symbol alone, which only asks whether the runtime is there */
	bool defines;
	bool in_fortran;
	bool is_inner; /* the runtime's own library, or one that it brought in */
	const struct api_sign *library;
};

struct search {
	const struct known_api *api;
	const struct objects *objects;
	struct dictionary signs; /* by spelling */
	struct evidence *files;  /* one for each object */
};

/* MPI_Send is also PMPI_Send, and in Fortran mpi_send_ or mpi_send_f08_. False for no such name. */
static bool try_respell(char *spelling, const char *name, bool *is_fortran)
{
	size_t size;

	name += tolower((unsigned char)*name) == 'p';
	if (strncasecmp(name, "mpi_", strlen("mpi_")) != 0 || strlen(name) >= SPELLING_BYTES)
		return false;
	for (size = 0; name[size]; size++)
		spelling[size] = (char)tolower((unsigned char)name[size]);
	spelling[size] = '\0';
	*is_fortran = size && spelling[size - 1] == '_';
	if (*is_fortran && strstr(spelling, "_f08"))
		size = (size_t)(strstr(spelling, "_f08") - spelling);
	while (size && spelling[size - 1] == '_')
		size--;
	spelling[size] = '\0';
	return *is_fortran || !strncmp(name, "MPI_", strlen("MPI_"));
}

static void list_signs(struct search *search)
{
	for (const struct api_sign *sign = search->api->signs; sign->text; sign++) {
		char spelling[SPELLING_BYTES];
		bool is_fortran;
		const char *key = try_respell(spelling, sign->text, &is_fortran) ? spelling : sign->text;
		const struct api_sign **known = dictionary_get(&search->signs, key, strlen(key));

		*known = *known ?: sign;
	}
}

static void take_symbol(const struct search *search, struct evidence *file, const char *name,
			const GElf_Sym *symbol)
{
	char spelling[SPELLING_BYTES];
	bool is_fortran = false;
	const char *key = try_respell(spelling, name, &is_fortran) ? spelling : name;
	const struct api_sign **found = dictionary_find(&search->signs, key, strlen(key));
	bool is_defined = symbol->st_shndx != SHN_UNDEF;

	if (found && (*found)->kind == SIGN_LIBRARY && is_defined &&
	    (!file->library || *found < file->library))
		file->library = *found;
	if (!found || (*found)->kind != SIGN_CALL)
		return;
	file->defines |= is_defined;
	file->imports |= !is_defined;
	file->needs |= !is_defined && GELF_ST_BIND(symbol->st_info) != STB_WEAK;
	file->in_fortran |= !is_defined && is_fortran;
}

static void read_table(const struct search *search, struct evidence *evidence, const struct elf_file *file,
		       unsigned table)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_file_section(file, table, &header);
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (name && *name && (table == SHT_DYNSYM || symbol.st_shndx != SHN_UNDEF))
			take_symbol(search, evidence, name, &symbol);
	}
}

static const struct api_sign *quoted_sign(const struct search *search, const struct elf_file *file,
					  unsigned kind)
{
	for (const struct api_sign *sign = search->api->signs; sign->text; sign++)
		if (sign->kind == kind && is_quoted(file, sign->text))
			return sign;
	return NULL;
}

/* MPI's layers for C++ and Fortran call it without defining a call of ours. */
static bool is_of_mpi(const struct objects *objects, size_t index)
{
	static const char *const prefixes[] = {"libmpi.", "libmpi_", "libmpich", "libmpicxx", "libmpifort"};

	for (; index; index = objects->list[index].parent)
		for (size_t i = 0; i < COUNT_OF(prefixes); i++)
			if (!strncmp(basename(objects->list[index].name), prefixes[i], strlen(prefixes[i])))
				return true;
	return false;
}

static void examine(const struct search *search, size_t index)
{
	const struct object *object = &search->objects->list[index];
	struct evidence *evidence = &search->files[index];
	struct elf_file file;

	if (!object->path || elf_file_open(&file, object->path))
		return;
	read_table(search, evidence, &file, SHT_DYNSYM);
	if (!index) {
		read_table(search, evidence, &file, SHT_SYMTAB);
		evidence->defines |= !evidence->imports && quoted_sign(search, &file, SIGN_BUILT_IN);
	}
	if (search->api->route == ROUTE_OWN ||
	    !(evidence->imports || evidence->defines || evidence->library)) {
		evidence->library = quoted_sign(search, &file, SIGN_QUOTED);
		evidence->imports = evidence->needs = evidence->library;
	}
	evidence->is_inner = index && (evidence->defines || is_of_mpi(search->objects, index));
	elf_file_close(&file);
}

/* What the file that has the calls is known as. NULL if none has them. */
static const char *library_of(const struct search *search)
{
	const char *name = NULL;

	for (size_t i = 0; i < search->objects->count; i++) {
		if (search->files[i].defines && search->files[i].library)
			return search->files[i].library->shown_as;
		if (i && search->files[i].defines)
			name = "";
	}
	for (const struct api_sign *sign = search->api->signs; name && sign->text; sign++)
		if (sign->kind == SIGN_LIBRARY && !*sign->text)
			return sign->shown_as;
	return name;
}

/* NULL if there are none. */
static char *users_of(const struct search *search, bool has_library, bool *in_fortran)
{
	struct text_stream names;
	FILE *out = text_stream_open(&names);
	size_t count = 0;

	for (size_t i = 0; i < search->objects->count; i++) {
		const struct evidence *file = &search->files[i];

		if (file->is_inner || !(has_library ? file->imports : file->needs))
			continue;
		*in_fortran |= file->in_fortran;
		if (count++ < USERS_NAMED)
			fprintf(out, "%s%s", count > 1 ? ", " : "", search->objects->list[i].name);
	}
	if (count > USERS_NAMED)
		fprintf(out, " and %zu more", count - USERS_NAMED);
	text_stream_close(&names);
	if (!count)
		free(names.text);
	return count ? names.text : NULL;
}

static const char *route_of(const struct search *search, bool in_fortran)
{
	for (size_t i = 0; i < search->objects->count; i++)
		if (search->files[i].library && search->files[i].library->kind == SIGN_QUOTED)
			return search->files[i].library->shown_as;
	return in_fortran ? "Fortran bindings" : "linked";
}

/* LLVM's OpenMP runtime looks for a tool wherever it lies itself, which `traced` says of it. */
static void add_built_in(struct uses *uses, const struct search *search)
{
	const struct api_sign *library = search->files[0].library;
	bool traced = library && library->traced;
	SCOPED char *route =
		traced ? text_format("built in, with %s", library->shown_as) : text_copy(BUILT_IN);

	uses_add(uses, search->api->name, route, search->objects->list[0].name, traced);
}

static void add_use(struct uses *uses, const struct search *search)
{
	const struct known_api *api = search->api;
	const char *library = library_of(search);
	bool is_on = CATEGORY_BIT(api->category) & categories_by_default();
	bool in_fortran = false;
	SCOPED char *users = users_of(search, library, &in_fortran);
	SCOPED char *flag = text_format(", traced only with --categories +%s", category_name(api->category));
	SCOPED char *route =
		text_format("%s%s%s%s", route_of(search, in_fortran), library && *library ? ", with " : "",
			    library ?: "", is_on ? "" : flag);

	/* One that defines some calls and imports others has a tool built in. */
	if (is_on && search->files[0].defines && !search->files[0].imports)
		add_built_in(uses, search);
	/* Most programs make the calls of what is off by default, but Python is what an interpreter is for.
	 */
	if (users)
		uses_add(uses, api->name, route, users, is_on)->is_optional =
			!is_on && api->category != CATEGORY_PYTHON;
}

void uses_add_runtimes(struct uses *uses, const struct objects *objects)
{
	for (const struct known_api *api = known_apis; api->name; api++) {
		SCOPED struct evidence *files = allocate(objects->count, sizeof(*files));
		struct search search = {api, objects, {.value_size = sizeof(struct api_sign *)}, files};
		/* Nearly every library calls the C library, which tells nothing. */
		size_t count = CATEGORY_BIT(api->category) & CATEGORIES_DEEP ? 1 : objects->count;

		if (!(CATEGORY_BIT(api->category) & CATEGORIES_OF_RUNTIMES))
			continue;
		list_signs(&search);
		for (size_t i = 0; i < count; i++)
			examine(&search, i);
		add_use(uses, &search);
		dictionary_free(&search.signs);
	}
}
