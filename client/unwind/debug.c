// SPDX-License-Identifier: GPL-2.0
#include "unwind/debug.h"

/* Without the shared file, libdw would go looking for it by itself, and open whatever it found. */
static bool find_shared(struct user_debug *debug, const struct user_elf *elf, uint32_t pid,
			struct user_store *store)
{
	g_autofree char *build_id = NULL;
	const char *link;

	if (!user_elf_needs_shared(elf, &link, &build_id))
		return true;
	if (build_id && store)
		user_store_load(store, build_id, &debug->shared);
	if (build_id && !debug->shared.dwarf) {
		user_elf_clear(&debug->shared);
		user_elf_load_shared(&debug->shared, elf, link, build_id, pid);
	}
	if (debug->shared.dwarf)
		dwarf_setalt(elf->dwarf, debug->shared.dwarf);
	else if (debug->shared.problem)
		debug->problem = g_strdup(debug->shared.problem);
	else
		debug->problem = g_strdup_printf(
			"dwz moved a part of its debug info to %s, which is missing; install that, or give --debug-dir a directory that has both parts",
			link);
	return debug->shared.dwarf;
}

static void open_lines(struct user_debug *debug, const struct user_elf *elf, uint32_t pid,
		       struct user_store *store)
{
	if (!elf->dwarf)
		debug->problem = g_strdup(elf->problem);
	else if (find_shared(debug, elf, pid, store))
		debug->lines = user_lines_new(elf->dwarf, elf->path, elf->has_supplement);
}

void user_debug_open(struct user_debug *debug, const struct user_elf *binary, const char *path,
		     uint32_t pid)
{
	*debug = (struct user_debug){ 0 };
	if (!binary->dwarf && !user_elf_load_debug(&debug->file, binary, path, pid))
		user_elf_load_embedded(&debug->file, binary);
	open_lines(debug, debug->file.dwarf || debug->file.problem ? &debug->file : binary, pid,
		   NULL);
	debug->symbols = user_symbols_read(binary->elf, debug->file.elf);
}

bool user_debug_open_by_id(struct user_debug *debug, struct user_store *store, const char *build_id)
{
	*debug = (struct user_debug){ 0 };
	if (!user_store_load(store, build_id, &debug->file))
		return false;
	open_lines(debug, &debug->file, 0, store);
	debug->symbols = user_symbols_read(debug->file.elf, NULL);
	return true;
}

void user_debug_clear(struct user_debug *debug)
{
	g_clear_pointer(&debug->lines, user_lines_free);
	g_clear_pointer(&debug->symbols, g_array_unref);
	g_clear_pointer(&debug->problem, g_free);
	user_elf_clear(&debug->file);
	user_elf_clear(&debug->shared);
}

size_t user_debug_find(const struct user_debug *debug, uint64_t address,
		       struct frame frames[USER_MAX_INLINED])
{
	const struct user_symbol *symbol = user_symbols_find(debug->symbols, address);
	size_t count = debug->lines ? user_lines_find(debug->lines, address, frames) : 1;

	if (symbol)
		frames[count - 1].function = user_function_id(symbol->name);
	if (debug->problem)
		frames[count - 1].remark = string_id(debug->problem);
	return count;
}
