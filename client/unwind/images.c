// SPDX-License-Identifier: GPL-2.0
#include "unwind/images.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "unwind/debug.h"
#include "unwind/go.h"

#define MAX_IMAGES 512
#define ENTRY_CODE_SIZE 64

struct user_image {
	uint64_t key;
	uint64_t last_use;
	const struct arch *arch;
	char *name, *build_id;
	struct user_elf binary;
	struct user_debug debug;
	GArray *extents; /* NULL until an address has no name */
	GArray *variables; /* NULL until one is asked for */
	GHashTable *sites;
};

struct user_images {
	const struct arch *arch;
	GHashTable *by_key;
	uint64_t uses;
};

static void site_free(gpointer data)
{
	struct user_site *site = data;

	user_rule_clear(&site->rule);
	g_free(site);
}

static void image_free(gpointer data)
{
	struct user_image *image = data;

	g_clear_pointer(&image->sites, g_hash_table_unref);
	g_clear_pointer(&image->variables, g_array_unref);
	g_clear_pointer(&image->extents, g_array_unref);
	user_debug_clear(&image->debug);
	user_elf_clear(&image->binary);
	g_free(image->name);
	g_free(image->build_id);
	g_free(image);
}

/* Images and sites both begin with their key, so each table is a set. */
struct user_images *user_images_new(const struct arch *arch)
{
	struct user_images *images = g_new0(struct user_images, 1);

	images->arch = arch;
	images->by_key = g_hash_table_new_full(g_int64_hash, g_int64_equal, image_free, NULL);
	return images;
}

void user_images_free(struct user_images *images)
{
	g_hash_table_unref(images->by_key);
	g_free(images);
}

static struct user_image *image_load(struct user_file *file, uint32_t pid)
{
	int fd = user_file_open(file, pid);
	struct user_image *image;
	bool loaded;

	if (fd < 0)
		return NULL;
	image = g_new0(struct user_image, 1);
	loaded = user_elf_load(&image->binary, fd) && user_file_intact(file, fd);
	close(fd);
	if (!loaded) {
		image_free(image);
		return NULL;
	}
	user_debug_open(&image->debug, &image->binary, user_file_path(file), pid);
	image->key = user_file_key(file);
	image->name = g_strdup(user_file_name(file));
	image->build_id = user_elf_build_id(image->binary.elf);
	image->sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, site_free, NULL);
	return image;
}

static void drop_stalest(struct user_images *images)
{
	struct user_image *image, *stalest = NULL;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, images->by_key);
	while (g_hash_table_iter_next(&iter, (gpointer *)&image, NULL))
		if (!stalest || image->last_use < stalest->last_use)
			stalest = image;
	g_hash_table_remove(images->by_key, stalest);
}

struct user_image *user_images_get(struct user_images *images, struct user_file *file, uint32_t pid)
{
	uint64_t key = user_file_key(file);
	struct user_image *image = g_hash_table_lookup(images->by_key, &key);

	if (!image) {
		image = image_load(file, pid);
		if (!image)
			return NULL;
		image->arch = images->arch;
		if (g_hash_table_size(images->by_key) == MAX_IMAGES)
			drop_stalest(images);
		g_hash_table_add(images->by_key, image);
	}
	image->last_use = ++images->uses;
	return image;
}

static gboolean forget_sites(gpointer data, gpointer unused G_GNUC_UNUSED,
			     gpointer none G_GNUC_UNUSED)
{
	struct user_image *image = data;
	bool was_used = g_hash_table_size(image->sites);

	g_hash_table_remove_all(image->sites);
	return !was_used;
}

void user_images_forget_names(struct user_images *images)
{
	g_hash_table_foreach_remove(images->by_key, forget_sites, NULL);
}

static bool find_segment(const struct user_image *image, uint64_t offset, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(image->binary.elf, i, segment); i++) {
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return true;
	}
	return false;
}

/* The entry code of some loaders has no call frame information to say that it is outermost. */
static bool is_entry_code(const struct user_image *image, uint64_t address,
			  const struct user_symbol *symbol)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(image->binary.elf, &header) || !header.e_entry)
		return false;
	return symbol ? symbol->start == header.e_entry && !strcmp(symbol->name, "_start") :
			address - header.e_entry < ENTRY_CODE_SIZE;
}

static bool is_sigreturn(const struct user_image *image, uint64_t address)
{
	const struct user_symbol *symbol = user_symbols_find(image->debug.symbols, address);

	return symbol && !g_strcmp0(symbol->name, image->arch->sigreturn_symbol);
}

static bool find_plt(const struct user_image *image, uint64_t address, GElf_Shdr *header)
{
	Elf *elf = image->binary.elf;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && (header->sh_flags & SHF_EXECINSTR) &&
		    address - header->sh_addr < header->sh_size)
			return !g_strcmp0(elf_strptr(elf, names, header->sh_name), ".plt");
	}
	return false;
}

/* Where no symbol gives the function's extent, that of the PLT or the segment has to do. */
static struct user_rule guess_rule(const struct user_image *image, const GElf_Phdr *segment,
				   uint64_t address)
{
	const struct user_symbol *symbol = user_symbols_find(image->debug.symbols, address);
	uint64_t start = segment->p_vaddr, size = segment->p_filesz;
	const struct arch *arch = image->arch;
	bool at_entry = false;
	GElf_Shdr plt;

	if (symbol) {
		start = symbol->start;
		size = symbol->end - start;
		at_entry = address == start;
	} else if (find_plt(image, address, &plt)) {
		start = plt.sh_addr;
		size = plt.sh_size;
		at_entry = address - start >= arch->plt_header;
	}
	return (struct user_rule){ .frame = at_entry ? arch->entry : arch->frame_pointer,
				   .outermost = is_entry_code(image, address, symbol),
				   .code_offset = address - start,
				   .code_size = at_entry ? 0 : size };
}

static struct user_rule find_rule(const struct user_image *image, const GElf_Phdr *segment,
				  uint64_t address)
{
	const struct arch *arch = image->arch;
	struct user_rule rule;

	if (is_sigreturn(image, address))
		return (struct user_rule){ .frame = arch->sigreturn };
	/* Go's call frame information does not tell where its runtime changes stacks. */
	if (image->binary.go && user_go_rule(image->binary.go, arch, address, &rule))
		return rule;
	if (user_rule_decode(&rule, arch, image->binary.eh_frame, address) ||
	    user_rule_decode(&rule, arch, image->binary.debug_frame, address) ||
	    user_rule_decode(&rule, arch, image->debug.file.debug_frame, address))
		return rule;
	return guess_rule(image, segment, address);
}

static size_t find_frames(const struct user_image *image, uint64_t address, struct frame *frames)
{
	size_t count = image->binary.go ? user_go_frames(image->binary.go, address, frames) : 0;

	if (count)
		return count;
	count = user_debug_find(&image->debug, address, frames);
	if (image->build_id && (!image->debug.lines || frames[0].remark)) {
		frames[0].build_id = string_id(image->build_id);
		frames[0].address = address;
	}
	return count;
}

/* How far into its function @address is, or 0 if that is not known. */
static uint64_t offset_in_function(struct user_image *image, uint64_t address)
{
	const struct user_symbol *extent;

	if (!image->extents)
		image->extents = user_elf_extents(&image->binary);
	extent = user_symbols_find(image->extents, address);
	return extent ? address - extent->start : 0;
}

static uint32_t raw_name(const char *object, uint64_t offset)
{
	g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, object, offset);

	return string_id(name);
}

uint32_t user_raw_frame(const char *object, uint64_t offset)
{
	return frame_id(&(struct frame){ .function = raw_name(object, offset),
					 .object = string_id(object) });
}

static struct user_site *site_new(struct user_image *image, uint64_t offset)
{
	struct frame frames[USER_MAX_INLINED] = { 0 };
	struct user_rule rule = { .frame = image->arch->frame_pointer };
	GElf_Phdr segment;
	struct user_site *site;
	uint64_t start = offset; /* of the function */
	size_t count = 1;

	if (find_segment(image, offset, &segment)) {
		uint64_t address = offset - segment.p_offset + segment.p_vaddr;

		/* A handler returns to its first instruction, with no call before that. */
		if (is_sigreturn(image, address + 1))
			address++;
		rule = find_rule(image, &segment, address);
		count = find_frames(image, address, frames);
		if (!frames[count - 1].function)
			start -= MIN(offset_in_function(image, address), offset);
	}
	site = g_malloc(sizeof(*site) + count * sizeof(site->frames[0]));
	site->offset = offset;
	site->rule = rule;
	site->count = count;
	for (size_t i = 0; i < count; i++) {
		frames[i].object = string_id(image->name);
		if (!frames[i].function) {
			frames[i].function = raw_name(image->name, start);
			/* Beside debug info it is a stub of the linker's, which nothing would name. */
			frames[i].flags =
				image->debug.lines && !frames[i].remark ? 0 : FRAME_UNNAMED;
		}
		site->frames[i] = frame_id(&frames[i]);
	}
	return site;
}

const struct user_site *user_image_site(struct user_image *image, uint64_t offset)
{
	struct user_site *site = g_hash_table_lookup(image->sites, &offset);

	if (!site) {
		site = site_new(image, offset);
		g_hash_table_add(image->sites, site);
	}
	return site;
}

/* A mapping starts at a page, which may be before its segment does. */
static bool find_data(const struct user_image *image, uint64_t offset, uint64_t distance,
		      uint64_t *address)
{
	bool has_code = false;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->binary.elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (!has_code && (segment.p_flags & PF_X) &&
		    offset < segment.p_offset + segment.p_filesz) {
			*address = segment.p_vaddr - segment.p_offset + offset + distance;
			has_code = true;
		}
		if (has_code && (segment.p_flags & PF_W) &&
		    *address - segment.p_vaddr < segment.p_memsz)
			return true;
	}
	return false;
}

bool user_image_variable(struct user_image *image, uint64_t offset, uint64_t distance,
			 struct user_variable *variable)
{
	const struct user_symbol *symbol;
	uint64_t address = 0;

	if (!find_data(image, offset, distance, &address))
		return false;
	if (!image->variables)
		image->variables = user_variables_read(image->binary.elf, image->debug.file.elf);
	symbol = user_symbols_find(image->variables, address);
	*variable = symbol ? (struct user_variable){ user_function_id(symbol->name),
						     address - symbol->start,
						     symbol->end - symbol->start } :
			     (struct user_variable){ string_id(image->name), address };
	return true;
}
