// SPDX-License-Identifier: GPL-2.0
#include "unwind/symbols.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Debian has it in a folder, and the distributions that use RPM do not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "model/names.h"
#include "unwind/split.h"

static void add_table(GArray *symbols, Elf *elf, Elf_Data *table, size_t strings,
		      unsigned int types)
{
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(table, i, &entry); i++) {
		struct user_symbol symbol = { .start = entry.st_value,
					      .end = entry.st_value + entry.st_size,
					      .binding = GELF_ST_BIND(entry.st_info) };
		int type = GELF_ST_TYPE(entry.st_info);

		/* Labels have no size, and nor have arm64's mapping symbols, $x and $d. */
		if (!(types & 1u << type) || entry.st_shndx == SHN_UNDEF ||
		    symbol.end <= symbol.start)
			continue;
		symbol.name = elf_strptr(elf, strings, entry.st_name);
		if (symbol.name && symbol.name[0])
			g_array_append_val(symbols, symbol);
	}
}

static void add_file(GArray *symbols, Elf *elf, unsigned int types)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			add_table(symbols, elf, elf_getdata(section, NULL), header.sh_link, types);
}

static gint by_start(gconstpointer a, gconstpointer b)
{
	const struct user_symbol *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

void user_symbols_sort(GArray *symbols)
{
	uint64_t reach = 0;

	g_array_sort(symbols, by_start);
	for (guint i = 0; i < symbols->len; i++) {
		struct user_symbol *symbol = &g_array_index(symbols, struct user_symbol, i);

		symbol->reach = reach = MAX(reach, symbol->end);
	}
}

static GArray *read_symbols(Elf *binary, Elf *debug, unsigned int types)
{
	GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct user_symbol));

	add_file(symbols, binary, types);
	add_file(symbols, debug, types);
	user_symbols_sort(symbols);
	return symbols;
}

GArray *user_symbols_read(Elf *binary, Elf *debug)
{
	return read_symbols(binary, debug, 1u << STT_FUNC | 1u << STT_NOTYPE);
}

GArray *user_variables_read(Elf *binary, Elf *debug)
{
	return read_symbols(binary, debug, 1u << STT_OBJECT);
}

/* Among aliases, the public one is exported, has the fewest underscores and is the shortest. */
static bool is_better(const struct user_symbol *a, const struct user_symbol *b)
{
	long order = (a->binding == STB_LOCAL) - (b->binding == STB_LOCAL);

	if (!order)
		order = (long)strspn(a->name, "_") - (long)strspn(b->name, "_");
	if (!order)
		order = (long)strcspn(a->name, "@") - (long)strcspn(b->name, "@");
	return (order ?: strcmp(a->name, b->name)) < 0;
}

const struct user_symbol *user_symbols_find(const GArray *symbols, uint64_t address)
{
	const struct user_symbol *all = (const void *)symbols->data, *best = NULL;
	guint low = 0, high = symbols->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (all[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && all[low].reach > address && (!best || all[low].start == best->start))
		if (all[low].end > address && (!best || is_better(&all[low], best)))
			best = &all[low];
	return best;
}

/* Compilers split and specialize functions, and name the pieces with these suffixes. */
static void cut_clone_suffix(char *name)
{
	static const char *const numbered[] = { ".cold.",      ".part.",     ".isra.",
						".constprop.", ".lto_priv.", ".llvm." };

	if (g_str_has_suffix(name, ".cold") || g_str_has_suffix(name, ".localalias"))
		*strrchr(name, '.') = '\0';
	for (size_t i = 0; i < G_N_ELEMENTS(numbered); i++) {
		char *suffix = strstr(name, numbered[i]);

		if (suffix && g_ascii_isdigit(suffix[strlen(numbered[i])]))
			*suffix = '\0';
	}
}

uint32_t user_function_id(const char *name)
{
	g_autofree char *plain = g_strndup(name, strcspn(name, "@"));
	char *demangled;
	uint32_t id;

	cut_clone_suffix(plain);
	demangled = cplus_demangle(plain, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
	id = string_id(demangled ?: plain);
	free(demangled);
	return id;
}

#define MAX_NESTING 128

struct range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct unit {
	GArray *functions; /* ranges */
	char *problem; /* why there are none, or NULL */
};

struct user_lines {
	Dwarf *dwarf;
	const char *path;
	bool has_supplement;
	GArray *units; /* ranges; NULL until .debug_aranges has failed to answer */
	GHashTable *by_unit; /* a Dwarf_CU -> struct unit */
};

static void unit_free(gpointer data)
{
	struct unit *unit = data;

	g_array_unref(unit->functions);
	g_free(unit->problem);
	g_free(unit);
}

struct user_lines *user_lines_new(Dwarf *dwarf, const char *path, bool has_supplement)
{
	struct user_lines *lines = g_new0(struct user_lines, 1);

	lines->dwarf = dwarf;
	lines->path = path;
	lines->has_supplement = has_supplement;
	lines->by_unit = g_hash_table_new_full(NULL, NULL, NULL, unit_free);
	return lines;
}

void user_lines_free(struct user_lines *lines)
{
	g_clear_pointer(&lines->units, g_array_unref);
	g_hash_table_unref(lines->by_unit);
	g_free(lines);
}

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
	struct range range = { .die = *die };
	Dwarf_Addr base;

	/* The linker leaves discarded code at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		if (range.start && range.start < range.end)
			g_array_append_val(ranges, range);
}

static int by_range_start(const void *a, const void *b)
{
	const struct range *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

static int by_cover(const void *key, const void *element)
{
	const struct range *range = element;
	const uint64_t *address = key;

	return (*address >= range->end) - (*address < range->start);
}

static bool find_range(const GArray *ranges, uint64_t address, Dwarf_Die *die)
{
	const struct range *range = ranges->len ? bsearch(&address, ranges->data, ranges->len,
							  sizeof(*range), by_cover) :
						  NULL;

	if (range)
		*die = range->die;
	return range;
}

/* Clang writes no .debug_aranges. */
static bool find_unit(struct user_lines *lines, uint64_t address, Dwarf_Die *unit)
{
	if (dwarf_addrdie(lines->dwarf, address, unit) && dwarf_haspc(unit, address) > 0)
		return true;
	if (!lines->units) {
		Dwarf_Off next;
		size_t header;

		lines->units = g_array_new(FALSE, FALSE, sizeof(struct range));
		for (Dwarf_Off at = 0;
		     !dwarf_nextcu(lines->dwarf, at, &next, &header, NULL, NULL, NULL); at = next)
			if (dwarf_offdie(lines->dwarf, at + header, unit))
				add_ranges(lines->units, unit);
		g_array_sort(lines->units, by_range_start);
	}
	return find_range(lines->units, address, unit);
}

static void add_functions(GArray *ranges, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_ranges(ranges, &die);
		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
			add_functions(ranges, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const struct unit *read_unit(struct user_lines *lines, Dwarf_Die *die)
{
	struct unit *unit = g_hash_table_lookup(lines->by_unit, die->cu);
	Dwarf_Die whole;

	if (unit)
		return unit;
	unit = g_new(struct unit, 1);
	unit->functions = g_array_new(FALSE, FALSE, sizeof(struct range));
	unit->problem = user_split_follow(die, lines->path, &whole);
	if (!unit->problem)
		add_functions(unit->functions, &whole, 0);
	g_array_sort(unit->functions, by_range_start);
	g_hash_table_insert(lines->by_unit, die->cu, unit);
	return unit;
}

/* Moves @scope to its child that covers @address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	if (dwarf_child(scope, scope))
		return false;
	while (dwarf_haspc(scope, address) <= 0)
		if (dwarf_siblingof(scope, scope))
			return false;
	return true;
}

static Dwarf_Word number(Dwarf_Die *die, unsigned int name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? otherwise :
										      value;
}

static const char *text(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* A mangled name has the scope in it; other linkage names are only internal aliases. */
static uint32_t function_name(Dwarf_Die *die)
{
	const char *name = text(die, DW_AT_linkage_name) ?: text(die, DW_AT_MIPS_linkage_name);

	if (!name || !(g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")))
		name = text(die, DW_AT_name);
	return name ? user_function_id(name) : 0;
}

/* Where in the supplementary file its function is described, or 0 if that is not there. */
static uint64_t origin_in_supplement(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	uint32_t offset = 0;

	if (dwarf_attr(die, DW_AT_abstract_origin, &attribute) &&
	    attribute.form == DW_FORM_ref_sup4)
		memcpy(&offset, attribute.valp, sizeof(offset));
	return offset;
}

/* GCC splits a function and inlines one part in the other, which is no call in the source. */
static bool is_rejoined(Dwarf_Die *inlined, Dwarf_Die *caller)
{
	if (origin_in_supplement(inlined))
		return origin_in_supplement(inlined) == origin_in_supplement(caller);
	return number(inlined, DW_AT_call_line, 0) == number(inlined, DW_AT_decl_line, 0) &&
	       function_name(inlined) == function_name(caller);
}

/* Lists the function and those inlined in it, outermost first. */
static size_t find_scopes(const struct unit *unit, uint64_t address, Dwarf_Die *scopes)
{
	size_t count = 0;
	Dwarf_Die scope;

	if (!find_range(unit->functions, address, &scope))
		return 0;
	scopes[count++] = scope;
	while (descend(&scope, address)) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine ||
		    is_rejoined(&scope, &scopes[count - 1]))
			continue;
		/* The innermost of too many takes the last place. */
		count = MIN(count + 1, USER_MAX_INLINED);
		scopes[count - 1] = scope;
	}
	return count;
}

static void set_place(struct frame *frame, const char *file, uint32_t line)
{
	if (file && line) {
		frame->file = string_id(file);
		frame->line = line;
	}
}

static void set_call_place(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Files *files;

	if (!dwarf_getsrcfiles(unit, &files, NULL))
		set_place(frame,
			  dwarf_filesrc(files, number(inlined, DW_AT_call_file, -1), NULL, NULL),
			  number(inlined, DW_AT_call_line, 0));
}

/*
 * libdw does not open a supplementary file, and takes references into it for ones into the first
 * file. So no name is trusted, and that of the symbol has to do, with the line that belongs to it.
 */
static size_t leave_out_inlined(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *scopes,
				size_t count)
{
	if (count > 1) {
		*frame = (struct frame){
			.remark = string_id(
				"its inlined functions are left out, as libdw cannot read the .debug_sup of dwz -5; run dwz without -5")
		};
		set_call_place(frame, unit, &scopes[1]);
	}
	return 1;
}

size_t user_lines_find(struct user_lines *lines, uint64_t address,
		       struct frame frames[USER_MAX_INLINED])
{
	Dwarf_Die unit, scopes[USER_MAX_INLINED];
	const struct unit *contents;
	Dwarf_Line *line;
	int line_number;
	size_t count;

	if (!find_unit(lines, address, &unit))
		return 1;
	contents = read_unit(lines, &unit);
	/* The line may be an inlined function's, and only what is missing could tell. */
	if (contents->problem) {
		frames[0].remark = string_id(contents->problem);
		return 1;
	}
	line = dwarf_getsrc_die(&unit, address);
	if (line && !dwarf_lineno(line, &line_number))
		set_place(&frames[0], dwarf_linesrc(line, NULL, NULL), line_number);
	count = find_scopes(contents, address, scopes);
	if (lines->has_supplement)
		return leave_out_inlined(frames, &unit, scopes, count);
	for (size_t i = 0; i < count; i++) {
		frames[i].function = function_name(&scopes[count - 1 - i]);
		if (i)
			set_call_place(&frames[i], &unit, &scopes[count - i]);
	}
	return MAX(count, 1);
}
