// SPDX-License-Identifier: GPL-2.0
/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's package runtime. */
#include "unwind/go.h"

#include <gelf.h>
#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_NAME 65535
/* In one table of values. It bounds the work for an address. */
#define MAX_STEPS (1 << 20)

/* In 8-byte words. */
enum {
	HEADER_FUNCTION_COUNT = 1,
	HEADER_NAMES = 4,
	HEADER_UNITS,
	HEADER_FILES,
	HEADER_VALUES,
	HEADER_FUNCTIONS,

	MODULE_NAMES = 1,
	MODULE_END = 21,
	MODULE_TEXT,
	MODULE_DATA_1_18 = 38,
	MODULE_DATA_1_20 = 40,
};

/* In bytes. The flags and the count of data pointers are in the fixed part's last word. */
enum {
	FUNCTION_NAME = 4,
	FUNCTION_FRAME_SIZES = 16,
	FUNCTION_FILES = 20,
	FUNCTION_LINES = 24,
	FUNCTION_TABLE_COUNT = 28,
	FUNCTION_UNIT = 32,
};

#define TABLE_OF_INLINING 2
#define DATA_OF_INLINING 3
#define FLAG_OUTERMOST 0x1
#define FLAG_WRITES_SP 0x2

/* What differs between releases. */
struct version {
	uint32_t magic;
	uint8_t module_data; /* the word that has the base of the functions' data */
	uint8_t function_size;
	uint8_t call_size, call_name, call_parent; /* of an inlined call */
};

static const struct version versions[] = {
	{ MAGIC_1_18, MODULE_DATA_1_18, 40, 20, 12, 16 },
	{ MAGIC_1_20, MODULE_DATA_1_20, 44, 16, 4, 8 },
};

/* Every read goes through one of these, and past its end gives zeroes. */
struct bytes {
	const uint8_t *data;
	uint64_t size;
};

struct user_go {
	const struct version *version;
	uint64_t text, count;
	uint8_t quantum; /* the unit of addresses in the tables of values */
	struct bytes names, units, files, values, functions, data;
};

struct function {
	struct bytes record;
	uint64_t start;
};

static struct bytes from(struct bytes all, uint64_t offset)
{
	return offset < all.size ? (struct bytes){ all.data + offset, all.size - offset } :
				   (struct bytes){ 0 };
}

static uint64_t number(struct bytes all, uint64_t offset, size_t size)
{
	struct bytes rest = from(all, offset);
	uint64_t value = 0;

	if (rest.size >= size)
		memcpy(&value, rest.data, size);
	return GUINT64_FROM_LE(value);
}

static uint64_t word(struct bytes all, uint64_t index)
{
	return number(all, 8 * index, 8);
}

/* 0 unless a whole string starts at @offset. */
static uint32_t string_at(struct bytes all, uint64_t offset)
{
	struct bytes rest = from(all, offset);

	if (!rest.size || !*rest.data || (offset && rest.data[-1]) ||
	    !memchr(rest.data, 0, MIN(rest.size, MAX_NAME)))
		return 0;
	return string_id((const char *)rest.data);
}

static struct bytes contents(Elf_Scn *section)
{
	const Elf_Data *data = elf_rawdata(section, NULL);

	return data && data->d_buf ? (struct bytes){ data->d_buf, data->d_size } :
				     (struct bytes){ 0 };
}

/* From @address to the end of its section. */
static struct bytes loaded_at(Elf *elf, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
		    header.sh_type == SHT_PROGBITS && address - header.sh_addr < header.sh_size)
			return from(contents(section), address - header.sh_addr);
	return (struct bytes){ 0 };
}

/* In a position-independent program, a pointer's value may be only in its relocation. */
static void relocate(Elf *elf, uint8_t *copy, uint64_t address, uint64_t size)
{
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &entry); i++) {
			uint64_t at = entry.r_offset - address,
				 value = GUINT64_TO_LE(entry.r_addend);

			if (!GELF_R_SYM(entry.r_info) && at < size && size - at >= sizeof(value))
				memcpy(copy + at, &value, sizeof(value));
		}
	}
}

/* Whether @module describes the program, and then fills in @go. */
static bool read_module(struct user_go *go, Elf *elf, struct bytes module)
{
	uint64_t names = word(module, MODULE_NAMES) - word(module, 0);
	struct bytes header;

	/* The names follow the header closely. This spares nearly every other word a lookup. */
	if (names < 8 * (HEADER_FUNCTIONS + 1) || names > 256)
		return false;
	header = loaded_at(elf, word(module, 0));
	*go = (struct user_go){ .text = word(module, MODULE_TEXT),
				.count = word(header, HEADER_FUNCTION_COUNT),
				.quantum = number(header, 6, 1) };
	for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
		if (versions[i].magic == number(header, 0, 4))
			go->version = &versions[i];
	if (!go->version || word(header, HEADER_NAMES) != names)
		return false;
	go->names = from(header, names);
	go->units = from(header, word(header, HEADER_UNITS));
	go->files = from(header, word(header, HEADER_FILES));
	go->values = from(header, word(header, HEADER_VALUES));
	go->functions = from(header, word(header, HEADER_FUNCTIONS));
	go->data = loaded_at(elf, word(module, go->version->module_data));
	/* The last entry is where the code ends, unless the linker has moved parts of it apart. */
	return go->count < go->functions.size / 8 &&
	       go->text + number(go->functions, 8 * go->count, 4) == word(module, MODULE_END);
}

static bool find_module(struct user_go *go, Elf *elf, Elf_Scn *section, uint64_t address)
{
	struct bytes all = contents(section);
	g_autofree uint8_t *copy = g_malloc(all.size);

	if (!copy)
		return false;
	all.data = memcpy(copy, all.data, all.size);
	relocate(elf, copy, address, all.size);
	for (uint64_t at = -address % 8; at < all.size; at += 8)
		if (read_module(go, elf, from(all, at)))
			return true;
	return false;
}

/* The table's own section does not survive every linker, but the module that points to it does. */
struct user_go *user_go_new(Elf *elf)
{
	struct user_go go;
	GElf_Shdr header;
	size_t names;
	Elf_Scn *home = NULL;

	if (gelf_getclass(elf) != ELFCLASS64 || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;

		if (!g_strcmp0(name, ".go.module") || (!home && !g_strcmp0(name, ".noptrdata")))
			home = section;
	}
	if (!gelf_getshdr(home, &header) || !find_module(&go, elf, home, header.sh_addr))
		return NULL;
	return memcpy(g_new(struct user_go, 1), &go, sizeof(go));
}

/* The index has a pair for each function: where its code starts, and where its record does. */
static bool find_function(const struct user_go *go, uint64_t address, struct function *function)
{
	uint64_t offset = address - go->text, low = 0, high = go->count + 1;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (number(go->functions, 8 * middle, 4) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || low > go->count)
		return false;
	function->start = go->text + number(go->functions, 8 * low - 8, 4);
	function->record = from(go->functions, number(go->functions, 8 * low - 4, 4));
	return function->record.size >= go->version->function_size;
}

static uint32_t take_varint(struct bytes *rest)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32; shift += 7) {
		uint32_t byte = number(*rest, 0, 1);

		*rest = from(*rest, 1);
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

/*
 * What a table of values has for @address, or -1. @field is where the function's record points
 * to it. A table is pairs: a change of the value, with its sign in the lowest bit, and a length.
 */
static int32_t value_at(const struct user_go *go, const struct function *function, uint64_t field,
			uint64_t address)
{
	uint32_t offset = number(function->record, field, 4), value = -1;
	struct bytes rest = from(go->values, offset);
	uint64_t end = function->start;

	for (int step = 0; offset && step < MAX_STEPS; step++) {
		uint32_t change = take_varint(&rest);

		if (!change && step)
			break;
		value += -(change & 1) ^ (change >> 1);
		end += (uint64_t)take_varint(&rest) * go->quantum;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

static void set_place(const struct user_go *go, const struct function *function, uint64_t address,
		      struct frame *frame)
{
	int32_t file = value_at(go, function, FUNCTION_FILES, address);
	int32_t line = value_at(go, function, FUNCTION_LINES, address);
	struct bytes entry =
		from(go->units, 4 * (number(function->record, FUNCTION_UNIT, 4) + file));

	frame->file = file >= 0 && line > 0 && entry.size >= 4 ?
			      string_at(go->files, number(entry, 0, 4)) :
			      0;
	frame->line = frame->file ? line : 0;
}

/* The innermost call that is inlined at @address, or -1. */
static int32_t inlined_at(const struct user_go *go, const struct function *function,
			  uint64_t address)
{
	if (number(function->record, FUNCTION_TABLE_COUNT, 4) <= TABLE_OF_INLINING)
		return -1;
	return value_at(go, function, go->version->function_size + 4 * TABLE_OF_INLINING, address);
}

/* A record ends with the offsets of its tables of values, and then those of its data. */
static struct bytes inlined_calls(const struct user_go *go, const struct function *function)
{
	uint64_t size = go->version->function_size;
	uint64_t tables = number(function->record, FUNCTION_TABLE_COUNT, 4);

	if (number(function->record, size - 1, 1) <= DATA_OF_INLINING)
		return (struct bytes){ 0 };
	return from(go->data, number(function->record, size + 4 * (tables + DATA_OF_INLINING), 4));
}

size_t user_go_frames(const struct user_go *go, uint64_t address,
		      struct frame frames[USER_MAX_INLINED])
{
	const struct version *version = go->version;
	struct function function;
	size_t count = 0;
	int32_t index;

	/* C code that Go's linker has placed among its own is listed too, but has no tables. */
	if (!find_function(go, address, &function) ||
	    value_at(go, &function, FUNCTION_FRAME_SIZES, address) == -1)
		return 0;
	while ((index = inlined_at(go, &function, address)) >= 0 && count < USER_MAX_INLINED - 1) {
		struct bytes call =
			from(inlined_calls(go, &function), (uint64_t)index * version->call_size);
		uint64_t parent = function.start + number(call, version->call_parent, 4);

		if (call.size < version->call_size || inlined_at(go, &function, parent) >= index ||
		    !(frames[count].function =
			      string_at(go->names, number(call, version->call_name, 4))))
			break;
		set_place(go, &function, address, &frames[count++]);
		address = parent;
	}
	frames[count].function = string_at(go->names, number(function.record, FUNCTION_NAME, 4));
	/* Otherwise the line would be an inlined function's. */
	if (index < 0)
		set_place(go, &function, address, &frames[count]);
	return count + 1;
}

/* On arm64 the return address is at the bottom of a frame, and the frame pointer just below it. */
static struct frame_rule rule_by_size(const struct arch *arch, int32_t size)
{
	struct frame_rule rule = arch->entry;
	bool has_link = arch->link != arch->ip;

	rule.cfa_offset += size;
	rule.kept &= size ? 0 : REG_BIT(arch->fp) | REG_BIT(arch->link);
	if (size) {
		rule.saved = REG_BIT(arch->fp) | REG_BIT(arch->link);
		rule.offsets[arch->link] = has_link ? -size : -8;
		rule.offsets[arch->fp] = rule.offsets[arch->link] - 8;
	}
	return rule;
}

/* The frame pointer still leads to where the function was called, whatever stack that is on. */
static struct frame_rule rule_across_stacks(const struct arch *arch, int32_t size)
{
	struct frame_rule rule = rule_by_size(arch, MAX(size, 8));

	rule.cfa_register = arch->fp;
	rule.cfa_offset = -rule.offsets[arch->fp];
	return rule;
}

bool user_go_rule(const struct user_go *go, const struct arch *arch, uint64_t address,
		  struct user_rule *rule)
{
	static const char *const come_back[] = { "runtime.systemstack", "runtime.asmcgocall",
						 NULL };
	struct function function;
	const char *name;
	uint8_t flags;
	int32_t size;

	if (!find_function(go, address, &function) ||
	    (size = value_at(go, &function, FUNCTION_FRAME_SIZES, address)) == -1)
		return false;
	flags = number(function.record, go->version->function_size - 3, 1);
	name = string_get(string_at(go->names, number(function.record, FUNCTION_NAME, 4))) ?: "";

	/* This rule leads nowhere. After mcall, the goroutine that called it may run on elsewhere. */
	*rule = (struct user_rule){ .frame.cfa_register = arch->sp,
				    .frame.return_register = arch->ip,
				    .outermost = (flags & FLAG_OUTERMOST) ||
						 !strcmp(name, "runtime.mcall") };
	if (size < 0 || (arch->link != arch->ip && size > INT16_MAX - 8) ||
	    size > INT32_MAX - arch->entry.cfa_offset || !strcmp(name, "runtime.morestack"))
		return true;
	/* clone changes the stack only in the new thread, whose frames end above it. */
	if (!(flags & FLAG_WRITES_SP) || !strcmp(name, "runtime.clone")) {
		rule->frame = rule_by_size(arch, size);
	} else if (size || (arch->link == arch->ip && g_strv_contains(come_back, name))) {
		rule->frame = rule_across_stacks(arch, size);
		rule->changes_stack = true;
	}
	return true;
}
