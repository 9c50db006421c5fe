// SPDX-License-Identifier: GPL-2.0
#include "unwind/elf.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <lzma.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "unwind/go.h"
#include "unwind/paths.h"
#include "util/clock.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID 64
#define COMPRESSED_WITH_ZSTD 2 /* which older headers lack */

/* Once unpacked. The messages and the manual repeat these. */
#define MAX_DEBUG_SIZE (4ull << 30)
#define MAX_EMBEDDED_SIZE (128 << 20)

/* A debug file is known by its build ID or, if that is NULL, by its checksum. */
struct wanted {
	const char *build_id;
	uint32_t crc;
	uint32_t pid;
};

char *user_build_id_text(const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *id = bytes;
	char *text;

	if (!size || size > MAX_BUILD_ID)
		return NULL;
	text = g_malloc0(2 * size + 1);
	for (size_t i = 0; i < size; i++) {
		text[2 * i] = digits[id[i] >> 4];
		text[2 * i + 1] = digits[id[i] & 0xf];
	}
	return text;
}

char *user_elf_build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	return size > 0 ? user_build_id_text(bytes, size) : NULL;
}

char *user_elf_read_build_id(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	char *build_id = user_elf_build_id(elf);

	elf_end(elf);
	return build_id;
}

bool user_elf_has_build_id(int fd, const char *build_id)
{
	g_autofree char *found = user_elf_read_build_id(fd);

	return !g_strcmp0(found, build_id);
}

char *user_elf_installed_path(const char *build_id)
{
	size_t length = strspn(build_id, "0123456789abcdef");

	if (!length || length % 2 || length > 2 * MAX_BUILD_ID || build_id[length])
		return NULL;
	return g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

static const char *name_of(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	if (!gelf_getshdr(section, header) || elf_getshdrstrndx(elf, &names))
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

/* NULL if it is absent or empty. */
static Elf_Data *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!strcmp(name_of(elf, section, header), name)) {
			Elf_Data *data = elf_rawdata(section, NULL);

			return data && data->d_buf && data->d_size ? data : NULL;
		}
	}
	return NULL;
}

/* libelf keeps whatever it has been asked for once. */
static void read_tables(struct user_elf *file)
{
	Elf *elf = file->elf;
	const void *build_id;
	GElf_Phdr segment;
	GElf_Shdr header;
	GElf_Word crc;

	gelf_getphdr(elf, 0, &segment);
	dwelf_elf_gnu_build_id(elf, &build_id);
	dwelf_elf_gnu_debuglink(elf, &crc);
	find_section(elf, ".gnu_debugdata", &header);
	file->has_supplement = find_section(elf, ".debug_sup", &header);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		file->has_symtab |= header.sh_type == SHT_SYMTAB;
		elf_getdata(section, NULL);
		elf_strptr(elf, header.sh_link, 0);
	}
}

static bool is_too_large(Elf *elf)
{
	uint64_t left = MAX_DEBUG_SIZE;
	GElf_Shdr header;
	GElf_Chdr packed;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = name_of(elf, section, &header);
		const Elf_Data *old_style =
			g_str_has_prefix(name, ".zdebug") ? elf_rawdata(section, NULL) : NULL;
		uint64_t size = 0;

		if (gelf_getchdr(section, &packed)) {
			size = packed.ch_size;
		} else if (old_style && old_style->d_buf && old_style->d_size >= 4 + sizeof(size)) {
			memcpy(&size, (const char *)old_style->d_buf + 4, sizeof(size));
			size = GUINT64_FROM_BE(size);
		}
		if (size > left)
			return true;
		left -= size;
	}
	return false;
}

/* libdw has unpacked what it can, and passes over the other sections in silence. */
static const char *find_packed_section(Elf *elf)
{
	static const char *const needed[] = {
		".debug_info",	   ".debug_abbrev",
		".debug_line",	   ".debug_line_str",
		".debug_str",	   ".debug_str_offsets",
		".debug_addr",	   ".debug_ranges",
		".debug_rnglists", NULL,
	};
	GElf_Shdr header;
	GElf_Chdr packed;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!g_strv_contains(needed, name_of(elf, section, &header)) ||
		    !gelf_getchdr(section, &packed))
			continue;
		if (packed.ch_type == COMPRESSED_WITH_ZSTD)
			return "its debug info is compressed with zstd, which this libdw cannot read; convert it with 'objcopy --compress-debug-sections=zlib'";
		return "its compressed debug info is damaged; install it again";
	}
	return NULL;
}

static bool has_units(Dwarf *dwarf)
{
	Dwarf_Off next;

	return dwarf && !dwarf_nextcu(dwarf, 0, &next, NULL, NULL, NULL, NULL);
}

static void read_dwarf(struct user_elf *elf)
{
	if (is_too_large(elf->elf)) {
		elf->problem =
			"its debug info would unpack to over 4 GiB; build it with -g1, which keeps the lines";
		return;
	}
	elf->sections = dwarf_begin_elf(elf->elf, DWARF_C_READ, NULL);
	elf->debug_frame = dwarf_getcfi(elf->sections);
	elf->problem = find_packed_section(elf->elf);
	if (!elf->problem && has_units(elf->sections))
		elf->dwarf = elf->sections;
}

bool user_elf_load(struct user_elf *elf, int fd)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

	*elf = (struct user_elf){ .elf = elf_begin(fd, ELF_C_READ, NULL) };
	if (elf_kind(elf->elf) != ELF_K_ELF) {
		user_elf_clear(elf);
		return false;
	}
	elf->path = g_file_read_link(link, NULL);
	read_tables(elf);
	elf->eh_frame = dwarf_getcfi_elf(elf->elf);
	elf->go = user_go_new(elf->elf);
	read_dwarf(elf);
	elf_cntl(elf->elf, ELF_C_FDDONE);
	return true;
}

void user_elf_clear(struct user_elf *elf)
{
	if (elf->eh_frame)
		dwarf_cfi_end(elf->eh_frame);
	dwarf_end(elf->sections);
	elf_end(elf->elf);
	g_free(elf->go);
	g_free(elf->path);
	g_free(elf->memory);
	*elf = (struct user_elf){ 0 };
}

/* Returns the size, or 0. */
static size_t unpack_xz(const Elf_Data *packed, void **memory)
{
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	lzma_ret result = lzma_stream_decoder(&stream, MAX_EMBEDDED_SIZE, 0);

	for (size_t room = 64 << 10; result == LZMA_OK && room <= MAX_EMBEDDED_SIZE; room *= 2) {
		*memory = g_realloc(*memory, room);
		stream.next_out = (uint8_t *)*memory + stream.total_out;
		stream.avail_out = room - stream.total_out;
		result = lzma_code(&stream, LZMA_FINISH);
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END ? stream.total_out : 0;
}

void user_elf_load_embedded(struct user_elf *embedded, const struct user_elf *binary)
{
	GElf_Shdr header;
	const Elf_Data *packed = find_section(binary->elf, ".gnu_debugdata", &header);
	size_t size;

	*embedded = (struct user_elf){ 0 };
	if (!packed)
		return;
	size = unpack_xz(packed, &embedded->memory);
	embedded->elf = size ? elf_memory(embedded->memory, size) : NULL;
	if (elf_kind(embedded->elf) == ELF_K_ELF)
		return;
	user_elf_clear(embedded);
	embedded->problem =
		"its .gnu_debugdata is damaged, or would unpack to over 128 MiB; install its debug symbols";
}

/* The CRC-32 that .gnu_debuglink holds. */
static uint32_t checksum(int fd)
{
	uint32_t crc = 0;
	uint8_t block[16384];
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
		crc = crc32(crc, block, size);
	return crc;
}

static bool load_if_wanted(struct user_elf *elf, int fd, const struct wanted *wanted)
{
	struct stat before, after;

	if (fstat(fd, &before) ||
	    !(wanted->build_id ? user_elf_has_build_id(fd, wanted->build_id) :
				 checksum(fd) == wanted->crc) ||
	    !user_elf_load(elf, fd))
		return false;
	if (!fstat(fd, &after) && timespec_ns(after.st_ctim) == timespec_ns(before.st_ctim))
		return true;
	user_elf_clear(elf);
	return false;
}

bool user_elf_load_by_id(struct user_elf *elf, int fd, const char *build_id)
{
	return load_if_wanted(elf, fd, &(struct wanted){ .build_id = build_id });
}

/* Frees @path. */
static bool try_path(struct user_elf *elf, char *path, const struct wanted *wanted)
{
	const uint32_t roots[] = { 0, wanted->pid };
	bool loaded = false;

	for (size_t i = 0; !loaded && i < G_N_ELEMENTS(roots); i++) {
		int fd = user_open_in_root(roots[i], path);

		if (fd < 0)
			continue;
		loaded = load_if_wanted(elf, fd, wanted);
		close(fd);
	}
	g_free(path);
	return loaded;
}

static bool try_build_id(struct user_elf *elf, const struct wanted *wanted)
{
	return wanted->build_id && try_path(elf, user_elf_installed_path(wanted->build_id), wanted);
}

bool user_elf_load_debug(struct user_elf *debug, const struct user_elf *binary, const char *path,
			 uint32_t pid)
{
	g_autofree char *build_id = user_elf_build_id(binary->elf);
	g_autofree char *directory = g_path_get_dirname(path);
	struct wanted wanted = { .build_id = build_id, .pid = pid };
	const char *link = dwelf_elf_gnu_debuglink(binary->elf, &wanted.crc);

	if (try_build_id(debug, &wanted))
		return true;
	if (!link || path[0] != '/')
		return false;
	/* A link to the binary's own name would find the binary, which has the same build ID. */
	if (strcmp(link, strrchr(path, '/') + 1) &&
	    try_path(debug, g_build_filename(directory, link, NULL), &wanted))
		return true;
	return try_path(debug, g_build_filename(directory, ".debug", link, NULL), &wanted) ||
	       try_path(debug, g_build_filename(DEBUG_ROOT, directory, link, NULL), &wanted);
}

bool user_elf_needs_shared(const struct user_elf *elf, const char **link, char **build_id)
{
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(elf->dwarf, link, &bytes);

	*build_id = size > 0 ? user_build_id_text(bytes, size) : NULL;
	if (size < 0)
		*link = "a file whose name is damaged";
	return size;
}

/* A relative link starts from the file that has the DWARF, which need not be the binary. */
bool user_elf_load_shared(struct user_elf *shared, const struct user_elf *elf, const char *link,
			  const char *build_id, uint32_t pid)
{
	g_autofree char *directory = g_path_get_dirname(elf->path ?: "/");
	struct wanted wanted = { .build_id = build_id, .pid = pid };

	return try_build_id(shared, &wanted) ||
	       try_path(shared, g_build_filename(link[0] == '/' ? "/" : directory, link, NULL),
			&wanted);
}

/*
 * Whether its functions' starts are 4 bytes from where they are stored, as every compiler has
 * them. The encoding is the datum of the letter R, which is the last to have one.
 */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
	const char *letter = strchr(cie->augmentation, 'R');

	return letter && !strpbrk(letter, "LP") && cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] ==
		       (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* libdw tells which rule covers an address, but not where that rule's function starts. */
GArray *user_elf_extents(const struct user_elf *elf)
{
	const unsigned char *ident = (const void *)elf_getident(elf->elf, NULL);
	GArray *extents = g_array_new(FALSE, FALSE, sizeof(struct user_symbol));
	g_autoptr(GHashTable) usual = g_hash_table_new(NULL, NULL);
	Dwarf_CFI_Entry entry;
	GElf_Shdr header;
	Elf_Data *data = find_section(elf->elf, ".eh_frame", &header);

	for (Dwarf_Off at = 0, next; data && !dwarf_next_cfi(ident, data, true, at, &next, &entry);
	     at = next) {
		struct user_symbol extent = { .name = "" };
		int32_t range[2];

		if (dwarf_cfi_cie_p(&entry)) {
			if (has_usual_encoding(&entry.cie))
				g_hash_table_add(usual, GSIZE_TO_POINTER(at));
		} else if (g_hash_table_contains(usual, GSIZE_TO_POINTER(entry.fde.CIE_pointer)) &&
			   entry.fde.end - entry.fde.start >= (ptrdiff_t)sizeof(range)) {
			memcpy(range, entry.fde.start, sizeof(range));
			extent.start = header.sh_addr + (entry.fde.start - (uint8_t *)data->d_buf) +
				       range[0];
			extent.end = extent.start + (uint32_t)range[1];
			g_array_append_val(extents, extent);
		}
	}
	user_symbols_sort(extents);
	return extents;
}
