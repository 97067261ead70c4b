#include "runtime/object.h"

#include "runtime/system.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	SMALLEST_PAGE_BYTES = 4096,
	HEADER_SEARCH_PAGES = 16384,
	SYMBOL_NAME_BYTES = 128,
	OLDEST_VERSION = VER_NDX_GLOBAL + 1,
	VERSION_HIDDEN = 0x8000
};

bool object_read(const struct object *object, void *to, uintptr_t from, size_t size)
{
	if (!object->lasting) {
		long copied = syscall(SYS_process_vm_readv, object->reader, &(struct iovec){to, size}, 1,
				      &(struct iovec){(void *)from, size}, 1, 0);

		if (copied >= 0 || errno == EFAULT)
			return copied == (long)size;
		/* Emulators and some sandboxes refuse that. No read spans more than two pages. */
		if (!address_is_readable(from) || !address_is_readable(from + size - 1))
			return false;
	}
	memcpy(to, (const void *)from, size);
	return true;
}

bool object_read_text(const struct object *object, char *to, const char *from, size_t capacity)
{
	for (size_t done = 0, size; done < capacity; done += size) {
		uintptr_t at = (uintptr_t)from + done;

		size = object->lasting ? strlen(from + done) + 1
				       : SMALLEST_PAGE_BYTES - at % SMALLEST_PAGE_BYTES;
		size = size < capacity - done ? size : capacity - done;
		if (!object_read(object, to + done, at, size))
			return false;
		if (memchr(to + done, 0, size))
			return true;
	}
	return false;
}

/* False if they are another object's. */
static bool try_segments_at(struct object *object, struct segments *segments, uintptr_t at, size_t count)
{
	bool own = false;

	segments->count = count < SEGMENTS_MAX ? count : SEGMENTS_MAX;
	if (!object_read(object, segments->items, at, segments->count * sizeof(ElfW(Phdr))))
		return false;
	object->start = UINTPTR_MAX;
	object->end = 0;
	for (const ElfW(Phdr) *segment = segments->items; segment < segments->items + segments->count;
	     segment++) {
		uintptr_t start = object->bias + segment->p_vaddr;

		own |= segment->p_type == PT_DYNAMIC && start == object->dynamic;
		if (segment->p_type != PT_LOAD)
			continue;
		object->start = start < object->start ? start : object->start;
		object->end = start + segment->p_memsz > object->end ? start + segment->p_memsz : object->end;
	}
	return own;
}

/* The place is a guess, so even a lasting object may have nothing there. */
static bool try_header_at(struct object *object, struct segments *segments, uintptr_t at)
{
	ElfW(Ehdr) header;

	return (!object->lasting || address_is_readable(at)) &&
	       object_read(object, &header, at, sizeof(header)) && !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       (!object->lasting || header.e_phoff == sizeof(header) ||
		address_is_readable(at + header.e_phoff)) &&
	       try_segments_at(object, segments, at + header.e_phoff, header.e_phnum);
}

bool object_read_segments(struct object *object, struct segments *segments)
{
	uintptr_t page = object->dynamic & -(uintptr_t)SMALLEST_PAGE_BYTES;

	if (try_header_at(object, segments, object->bias) ||
	    (object->map == _r_debug.r_map &&
	     try_segments_at(object, segments, getauxval(AT_PHDR), getauxval(AT_PHNUM))))
		return true;
	/* It was linked for an address of its own. */
	for (size_t i = 0; i < HEADER_SEARCH_PAGES && address_is_readable(object->dynamic); i++)
		if (try_header_at(object, segments, page - i * SMALLEST_PAGE_BYTES))
			return true;
	return false;
}

/* The loader leaves a read-only dynamic section, such as the vDSO's, unrelocated. */
static uintptr_t address_in(const struct object *object, const ElfW(Dyn) * entry)
{
	return entry->d_un.d_ptr + (object_holds(object, (const void *)entry->d_un.d_ptr) ? 0 : object->bias);
}

AT_LOAD const struct bloom_filter *object_bloom_filter(const struct link_map *map)
{
	struct object object = object_in_place(map);

	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_GNU_HASH)
			return (const void *)address_in(&object, entry);
	return NULL;
}

static void take_entry(struct symbol_tables *tables, const ElfW(Dyn) * entry)
{
	const struct object *object = tables->object;
	uintptr_t address = address_in(object, entry);

	switch (entry->d_tag) {
	case DT_SYMTAB:
		tables->symbols = address;
		break;
	case DT_STRTAB:
		tables->names = address;
		break;
	case DT_VERSYM:
		tables->versions = address;
		break;
	case DT_VERDEF: /* it never relocates these two */
		tables->defined_versions = object->bias + entry->d_un.d_ptr;
		break;
	case DT_VERNEED:
		tables->needed_versions = object->bias + entry->d_un.d_ptr;
		break;
	case DT_GNU_HASH:
		tables->gnu_hash = address;
		break;
	case DT_HASH:
		tables->classic_hash = address;
		break;
	case DT_RELA:
		tables->of_data.first = (const void *)address;
		break;
	case DT_RELASZ:
		tables->of_data.bytes = entry->d_un.d_val;
		break;
	case DT_JMPREL:
		tables->of_calls.first = (const void *)address;
		break;
	case DT_PLTRELSZ:
		tables->of_calls.bytes = entry->d_un.d_val;
		break;
	default:
		break;
	}
}

static bool try_read_head(struct symbol_tables *tables)
{
	return tables->symbols && tables->names && (tables->gnu_hash || tables->classic_hash) &&
	       object_read(tables->object, tables->head, tables->gnu_hash ?: tables->classic_hash,
			   sizeof(tables->head)) &&
	       tables->head[0];
}

void object_tables_in_place(const struct object *object, struct symbol_tables *tables)
{
	*tables = (struct symbol_tables){.object = object};
	for (const ElfW(Dyn) *entry = (const void *)object->dynamic; entry && entry->d_tag != DT_NULL;
	     entry++)
		take_entry(tables, entry);
	try_read_head(tables);
}

bool object_read_tables(const struct object *object, const struct segments *segments,
			struct symbol_tables *tables)
{
	ElfW(Dyn) entries[32];
	size_t count = 0;

	*tables = (struct symbol_tables){.object = object};
	for (size_t i = 0; i < segments->count; i++)
		if (segments->items[i].p_type == PT_DYNAMIC)
			count = segments->items[i].p_memsz / sizeof(*entries);
	for (size_t i = 0; i < count; i++) {
		size_t batch = count - i < COUNT_OF(entries) ? count - i : COUNT_OF(entries);

		if (i % COUNT_OF(entries) == 0 &&
		    !object_read(object, entries, object->dynamic + i * sizeof(*entries),
				 batch * sizeof(*entries)))
			return false;
		if (entries[i % COUNT_OF(entries)].d_tag == DT_NULL)
			break;
		take_entry(tables, &entries[i % COUNT_OF(entries)]);
	}
	return try_read_head(tables);
}

const char *object_needed_version(const struct symbol_tables *tables, size_t index)
{
	uint16_t number =
		tables->versions ? ((const uint16_t *)tables->versions)[index] & ~VERSION_HIDDEN : 0;

	for (const ElfW(Verneed) *file = (const void *)tables->needed_versions; file;
	     file = file->vn_next ? (const void *)((uintptr_t)file + file->vn_next) : NULL) {
		const ElfW(Vernaux) *version = (const void *)((uintptr_t)file + file->vn_aux);

		for (size_t i = 0; i < file->vn_cnt; i++) {
			if ((version->vna_other & ~VERSION_HIDDEN) == number)
				return (const char *)tables->names + version->vna_name;
			version = (const void *)((uintptr_t)version + version->vna_next);
		}
	}
	return "";
}

/* `number` is that of a definition's version. A caller that names none is taken to be older than all. */
static bool version_fits(const struct symbol_tables *tables, uint16_t number, const char *wanted)
{
	if (!wanted || number <= VER_NDX_GLOBAL)
		return !(number & VERSION_HIDDEN);
	number &= ~VERSION_HIDDEN;
	if (!*wanted)
		return number <= OLDEST_VERSION;
	for (const ElfW(Verdef) *version = (const void *)tables->defined_versions; version;
	     version = version->vd_next ? (const void *)((uintptr_t)version + version->vd_next) : NULL) {
		const ElfW(Verdaux) *name = (const void *)((uintptr_t)version + version->vd_aux);

		if (version->vd_ndx == number)
			return !strcmp((const char *)tables->names + name->vda_name, wanted);
	}
	return false;
}

#define READ_ITEM(tables, item, table, index) \
	object_read((tables)->object, item, (table) + (size_t)(index) * sizeof(*(item)), sizeof(*(item)))

static bool defines(const struct symbol_tables *tables, uint32_t index, const char *name, const char *wanted,
		    ElfW(Sym) * symbol)
{
	char found[SYMBOL_NAME_BYTES];
	uint16_t version = 0;

	return READ_ITEM(tables, symbol, tables->symbols, index) && symbol->st_shndx != SHN_UNDEF &&
	       ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
	       object_read_text(tables->object, found, (const char *)tables->names + symbol->st_name,
				sizeof(found)) &&
	       !strcmp(found, name) &&
	       (!tables->versions || READ_ITEM(tables, &version, tables->versions, index)) &&
	       version_fits(tables, version, wanted);
}

static bool find_by_gnu_hash(const struct symbol_tables *tables, const char *name, const char *version,
			     ElfW(Sym) * symbol)
{
	const uint32_t bucket_count = tables->head[0];
	const uint32_t first_symbol = tables->head[1];
	const uint32_t word_count = tables->head[2];
	const uintptr_t filter = tables->gnu_hash + sizeof(tables->head);
	const uintptr_t buckets = filter + word_count * sizeof(uint64_t);
	uint32_t hash = gnu_hash_of(name);
	uint32_t link = 0;
	uint32_t index;
	uint64_t word;

	if (!READ_ITEM(tables, &word, filter, hash / 64 & (word_count - 1)) ||
	    !bloom_word_admits(word, hash, tables->head[3]) ||
	    !READ_ITEM(tables, &index, buckets, hash % bucket_count) || !index)
		return false;
	for (; !(link & 1) && READ_ITEM(tables, &link, buckets, bucket_count + index - first_symbol); index++)
		if ((link | 1) == (hash | 1) && defines(tables, index, name, version, symbol))
			return true;
	return false;
}

static bool find_by_classic_hash(const struct symbol_tables *tables, const char *name, const char *version,
				 ElfW(Sym) * symbol)
{
	const uint32_t bucket_count = tables->head[0];
	const uintptr_t buckets = tables->classic_hash + 2 * sizeof(uint32_t);
	uint32_t hash = 0;
	uint32_t index;

	for (const char *at = name; *at; at++) {
		hash = (hash << 4) + (uint8_t)*at;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	if (!READ_ITEM(tables, &index, buckets, hash % bucket_count))
		return false;
	for (uint32_t left = tables->head[1]; index && left; left--) {
		if (defines(tables, index, name, version, symbol))
			return true;
		if (!READ_ITEM(tables, &index, buckets, bucket_count + index))
			break;
	}
	return false;
}

static bool find(const struct symbol_tables *tables, const char *name, const char *version,
		 ElfW(Sym) * symbol)
{
	return tables->head[0] &&
	       (tables->gnu_hash ? find_by_gnu_hash : find_by_classic_hash)(tables, name, version, symbol);
}

bool object_find_symbol(const struct symbol_tables *tables, const char *name, ElfW(Sym) * symbol)
{
	return find(tables, name, NULL, symbol);
}

bool object_find_version(const struct symbol_tables *tables, const char *name, const char *version,
			 ElfW(Sym) * symbol)
{
	return find(tables, name, version, symbol) ||
	       (version && !*version && find(tables, name, NULL, symbol));
}
