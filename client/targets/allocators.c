// SPDX-License-Identifier: GPL-2.0
#include "targets/allocators.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <gnu/libc-version.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/arch.h"
#include "util/proc.h"

/* Allocators have their functions under these as well, or under these alone. */
static const char *const prefixes[] = { "je_", "_rjem_", "tc_", "mi_" };

enum role {
	STANDARD, /* with a prefix or without */
	PREFIXED, /* the plain name is another function, or one that calls malloc() */
	NEW, /* or delete */
	ALIGNED_NEW,
	PRELOAD, /* one of our own library's */
};

#define KNOWN(name, arguments, role)                        \
	{                                                   \
		name, SAMPTRACE_ALLOCATOR_##arguments, role \
	}

static const struct known {
	const char *name;
	enum samptrace_allocator function;
	enum role role;
} known[] = {
	KNOWN("malloc", MALLOC, STANDARD),
	KNOWN("calloc", CALLOC, STANDARD),
	KNOWN("realloc", REALLOC, STANDARD),
	KNOWN("memalign", MEMALIGN, STANDARD),
	KNOWN("aligned_alloc", MEMALIGN, STANDARD),
	KNOWN("posix_memalign", POSIX_MEMALIGN, STANDARD),
	KNOWN("valloc", VALLOC, STANDARD),
	KNOWN("pvalloc", VALLOC, STANDARD),
	KNOWN("mallocx", MALLOC, STANDARD),
	KNOWN("rallocx", REALLOC, STANDARD),
	KNOWN("free", FREE, STANDARD),
	KNOWN("free_sized", FREE, STANDARD),
	KNOWN("free_aligned_sized", FREE, STANDARD),
	KNOWN("dallocx", FREE, STANDARD),
	KNOWN("sdallocx", FREE, STANDARD),
	KNOWN("cfree", FREE, PREFIXED),
	KNOWN("free_size", FREE, PREFIXED),
	KNOWN("free_aligned", FREE, PREFIXED),
	KNOWN("free_size_aligned", FREE, PREFIXED),
	KNOWN("reallocarray", REALLOCARRAY, PREFIXED),
	KNOWN("strdup", STRDUP, PREFIXED),
	KNOWN("strndup", STRNDUP, PREFIXED),
	KNOWN("zalloc", MALLOC, PREFIXED),
	KNOWN("new", MALLOC, PREFIXED),
	KNOWN("new_nothrow", MALLOC, PREFIXED),
	KNOWN("new_aligned", ALIGNED_NEW, PREFIXED),
	KNOWN("new_aligned_nothrow", ALIGNED_NEW, PREFIXED),
	KNOWN("_Znwm", MALLOC, NEW),
	KNOWN("_Znam", MALLOC, NEW),
	KNOWN("_ZnwmRKSt9nothrow_t", MALLOC, NEW),
	KNOWN("_ZnamRKSt9nothrow_t", MALLOC, NEW),
	KNOWN("_ZnwmSt11align_val_t", ALIGNED_NEW, ALIGNED_NEW),
	KNOWN("_ZnamSt11align_val_t", ALIGNED_NEW, ALIGNED_NEW),
	KNOWN("_ZnwmSt11align_val_tRKSt9nothrow_t", ALIGNED_NEW, ALIGNED_NEW),
	KNOWN("_ZnamSt11align_val_tRKSt9nothrow_t", ALIGNED_NEW, ALIGNED_NEW),
	KNOWN("samptrace_preloaded", PRELOADED, PRELOAD),
	KNOWN("samptrace_sampled", SAMPLED, PRELOAD),
	KNOWN("samptrace_sample_freed", SAMPLE_FREED, PRELOAD),
};

/* Every form of these takes the block first. */
static const struct known any_delete = KNOWN("", FREE, NEW);

/* An exception cannot pass a return probe. */
static bool may_throw(const struct known *function)
{
	return (g_str_has_prefix(function->name, "_Zn") ||
		g_str_has_prefix(function->name, "new")) &&
	       !strstr(function->name, "nothrow");
}

struct definition {
	const struct known *known;
	uint64_t address, length;
	bool is_prefixed, is_local;
};

/* What one file has. */
struct contents {
	GArray *definitions;
	bool exports_malloc, has_libc, has_cxx_runtime;
	bool has_own_malloc; /* under a name that only an allocator would give it */
	bool is_preload_library;
	const char *own_call; /* one that it makes of an allocator, which --preload does not see */
};

static const char *without_prefix(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (g_str_has_prefix(name, prefixes[i]))
			return name + strlen(prefixes[i]);
	}
	return name;
}

static const struct known *find_known(const char *name)
{
	const char *stem = without_prefix(name);

	if ((g_str_has_prefix(name, "_ZdlPv") || g_str_has_prefix(name, "_ZdaPv") ||
	     (stem != name && g_str_has_prefix(stem, "delete"))) &&
	    !strchr(name, '.'))
		return &any_delete;
	for (const struct known *each = known; each < known + G_N_ELEMENTS(known); each++) {
		if (!strcmp(stem, each->name) && (each->role != PREFIXED || stem != name))
			return each;
	}
	return NULL;
}

static void read_symbol(const GElf_Sym *symbol, const char *name, struct contents *found)
{
	const char *stem = without_prefix(name);
	struct definition definition = { find_known(name), symbol->st_value, symbol->st_size,
					 stem != name, GELF_ST_BIND(symbol->st_info) == STB_LOCAL };

	found->has_libc |= !strcmp(name, "__libc_start_main");
	found->has_cxx_runtime |= !strcmp(name, "_ZSt15get_new_handlerv");
	if (!definition.known)
		return;
	found->exports_malloc |= !strcmp(name, "malloc") && !definition.is_local;
	found->has_own_malloc |=
		!strcmp(stem, "mallocx") || (!strcmp(stem, "malloc") && definition.is_prefixed);
	found->is_preload_library |= definition.known->role == PRELOAD;
	g_array_append_val(found->definitions, definition);
}

/* A weak one is only a question whether that allocator is there. */
static void read_import(const GElf_Sym *symbol, const char *name, struct contents *found)
{
	if (GELF_ST_BIND(symbol->st_info) != STB_WEAK && find_known(name) &&
	    (without_prefix(name) != name || g_str_has_suffix(name, "allocx")))
		found->own_call = g_intern_string(name);
}

static void read_symbols(Elf *elf, struct contents *found)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	while ((section = elf_nextscn(elf, section))) {
		Elf_Data *data = NULL;

		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB))
			data = elf_getdata(section, NULL);
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
				(symbol.st_shndx == SHN_UNDEF ? read_import : read_symbol)(
					&symbol,
					elf_strptr(elf, header.sh_link, symbol.st_name) ?: "",
					found);
		}
	}
}

static bool is_wanted(const struct definition *definition, const struct contents *found,
		      bool preload)
{
	bool is_allocator = found->has_own_malloc || (found->exports_malloc && !found->has_libc);

	if (preload || found->is_preload_library)
		return preload && definition->known->role == PRELOAD;
	if (is_allocator)
		return true;
	/*
	 * An allocator's operator new never calls malloc(). Any other's does, and is counted there
	 * without a second trap. But the C++ runtime's aligned one asks for more than it was asked for.
	 */
	if (definition->known->role == ALIGNED_NEW)
		return found->has_cxx_runtime;
	/* A static link can hide libc's functions. Elsewhere, a local name is anybody's. */
	return definition->known->role == STANDARD && !definition->is_prefixed &&
	       (found->has_libc || !definition->is_local);
}

/* 0 if no code is loaded there. */
static uint64_t file_offset(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; address && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	}
	return 0;
}

static bool is_alias_of_thrower(const GArray *definitions, uint64_t address)
{
	for (size_t i = 0; i < definitions->len; i++) {
		const struct definition *each = &g_array_index(definitions, struct definition, i);

		if (each->address == address && may_throw(each->known))
			return true;
	}
	return false;
}

/* Returns the name of a function that --preload does not see, or NULL. */
static const char *add_functions(struct allocators *allocators, Elf *elf, int fd)
{
	g_autoptr(GArray) definitions = g_array_new(FALSE, FALSE, sizeof(struct definition));
	g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
	struct contents found = { definitions };

	read_symbols(elf, &found);
	for (size_t i = 0; i < definitions->len; i++) {
		const struct definition *each = &g_array_index(definitions, struct definition, i);
		struct allocator allocator = { fd, file_offset(elf, each->address),
					       each->known->function, MIN(each->length, UINT32_MAX),
					       each->known->function < SAMPTRACE_ALLOCATOR_FREE &&
						       !is_alias_of_thrower(definitions,
									    each->address) };

		if (allocator.offset && is_wanted(each, &found, allocators->preload) &&
		    g_hash_table_add(offsets, GSIZE_TO_POINTER(allocator.offset)))
			g_array_append_val(allocators->functions, allocator);
	}
	return allocators->preload ? found.own_call : NULL;
}

/* A program that loads no library, so that whatever allocates for it is inside it. */
static bool is_static_program(Elf *elf, const GElf_Ehdr *header)
{
	bool is_program = header->e_type == ET_EXEC;
	GElf_Phdr segment;
	GElf_Dyn entry;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		Elf_Data *data = NULL;

		if (segment.p_type == PT_INTERP)
			return false;
		if (segment.p_type == PT_DYNAMIC)
			data = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
						    segment.p_filesz, ELF_T_DYN);
		for (int j = 0; data && gelf_getdyn(data, j, &entry); j++)
			is_program |= entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE);
	}
	return is_program;
}

/* Returns why calls in a file cannot be seen, or NULL. The caller frees it. */
static char *examine(struct allocators *allocators, int fd)
{
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	const GArray *functions = allocators->functions;
	const char *trouble = NULL, *own_call = NULL;
	size_t count = functions->len;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header)) {
		elf_end(elf);
		return NULL;
	}
	/* A breakpoint of this machine's would wreck a program that runs in an emulator. */
	if (header.e_ident[EI_CLASS] == ELFCLASS64 &&
	    header.e_machine == arch_native()->elf_machine)
		own_call = add_functions(allocators, elf, fd);
	else
		trouble = "it is not 64-bit code for this machine; use the mmap probe";
	if (!trouble && !allocators->preload && functions->len == count &&
	    is_static_program(elf, &header))
		trouble =
			"it is static and has no symbol for malloc; run it unstripped or, if it has its own allocator as Go does, use the mmap probe";
	elf_end(elf);
	return own_call ?
		       g_strdup_printf(
			       "it calls %s(), which --preload does not replace; leave that option out",
			       own_call) :
		       g_strdup(trouble);
}

static void note_blind_spot(struct allocators *allocators, const char *name, const char *trouble)
{
	g_ptr_array_add(allocators->blind_spots,
			g_strdup_printf("calls in %s, as %s", name, trouble));
}

/* What has gone meanwhile makes no more calls. */
static void note_failure(struct allocators *allocators, const char *name, int errnum)
{
	g_autofree char *trouble = g_strdup_printf(
		"it cannot be read (%s); %s", g_strerror(errnum),
		errnum == EACCES || errnum == EPERM ?
			"run as root, or add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH" :
			"check 'ulimit -n' and its file system");

	if (errnum != ENOENT && errnum != ESRCH)
		note_blind_spot(allocators, name, trouble);
}

/* @name is for messages. Returns whether the file has any functions. */
static bool add_file(struct allocators *allocators, const char *path, const char *name)
{
	size_t count = allocators->functions->len;
	g_autofree char *version = NULL, *trouble = NULL;
	struct stat status;
	gpointer has_any;
	int fd;

	if (stat(path, &status)) {
		note_failure(allocators, name, errno);
		return false;
	}
	/* Opening a device can have effects. */
	if (!S_ISREG(status.st_mode))
		return false;
	version = g_strdup_printf("%lx %lx %lx %lx %lx", status.st_dev, status.st_ino,
				  status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	if (g_hash_table_lookup_extended(allocators->files, version, NULL, &has_any))
		return has_any;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0) {
		note_failure(allocators, name, errno);
		return false;
	}
	trouble = examine(allocators, fd);
	if (trouble)
		note_blind_spot(allocators, name, trouble);
	has_any = GINT_TO_POINTER(allocators->functions->len > count);
	g_hash_table_insert(allocators->files, g_steal_pointer(&version), has_any);
	if (!has_any)
		close(fd);
	return has_any;
}

bool allocators_add_process(struct allocators *allocators, uint32_t tid, uint64_t inode)
{
	g_autofree char *maps_path = g_strdup_printf("/proc/%u/maps", tid);
	g_auto(lines_t) maps = { fopen(maps_path, "re") };
	struct code_mapping code;
	bool found = false;
	char path[80];

	if (!maps.file)
		note_failure(allocators, maps_path, errno);
	while (next_code_mapping(&maps, &code)) {
		if (!code.inode || (inode && code.inode != inode))
			continue;
		/* This reaches files that are deleted, or in another mount namespace. */
		g_snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
			   code.start, code.end);
		allocators->in_use |= add_file(allocators, path, code.path);
		found = true;
	}
	return found;
}

void allocators_init(struct allocators *allocators, const char *preload)
{
	Dl_info libc;

	*allocators = (struct allocators){
		g_array_new(FALSE, FALSE, sizeof(struct allocator)),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		g_ptr_array_new_with_free_func(g_free),
		.preload = preload,
	};
	if (preload)
		add_file(allocators, preload, preload);
	else if (dladdr(gnu_get_libc_version(), &libc))
		add_file(allocators, libc.dli_fname, libc.dli_fname);
}

void allocators_flush(struct allocators *allocators)
{
	int last = -1;

	/* A file's functions are together. */
	for (size_t i = 0; i < allocators->functions->len; i++) {
		int fd = g_array_index(allocators->functions, struct allocator, i).fd;

		if (fd != last)
			close(fd);
		last = fd;
	}
	g_array_set_size(allocators->functions, 0);
}

void allocators_clear(struct allocators *allocators)
{
	if (allocators->functions)
		allocators_flush(allocators);
	g_clear_pointer(&allocators->functions, g_array_unref);
	g_clear_pointer(&allocators->files, g_hash_table_unref);
	g_clear_pointer(&allocators->blind_spots, g_ptr_array_unref);
}
