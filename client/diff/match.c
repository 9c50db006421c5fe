// SPDX-License-Identifier: GPL-2.0
#include "diff/match.h"

#include <string.h>

#include "model/names.h"

/* A compiler's clones, plain and demangled; Rust's hashes; a JIT's line and column. */
#define SUFFIXES                                                                    \
	"(?<=.)(\\.(cold|constprop|isra|llvm|localalias|lto_priv|part|__uniq|\\d+)" \
	"| \\[clone [^]]*\\]|::h[0-9a-f]{16}|:\\d+)+$"

/* An upgrade changes the version in a library's name along with its offsets. */
#define OFFSET "((?<=\\.so)[.\\d]+)?\\+0x[0-9a-f]+$"

#define WORKER "kworker"

void matcher_init(struct matcher *matcher, bool same_build)
{
	*matcher = (struct matcher){
		.same_build = same_build,
		.frames = g_hash_table_new(NULL, NULL),
		.suffixes = g_regex_new(SUFFIXES, G_REGEX_RAW, 0, NULL),
		.offset = g_regex_new(OFFSET, G_REGEX_RAW, 0, NULL),
	};
}

void matcher_clear(struct matcher *matcher)
{
	g_hash_table_unref(matcher->frames);
	g_regex_unref(matcher->suffixes);
	g_regex_unref(matcher->offset);
}

/* Where @pattern starts in @text, or -1. */
static int find(const GRegex *pattern, const char *text)
{
	g_autoptr(GMatchInfo) found = NULL;
	int start = -1;

	if (g_regex_match(pattern, text, 0, &found))
		g_match_info_fetch_pos(found, 0, &start, NULL);
	return start;
}

static uint32_t translate(const struct matcher *matcher, uint32_t name)
{
	const char *text = string_get(name) ?: "";

	for (const struct arch *const *arch = arches; matcher->arch && *arch; arch++) {
		const char *prefix = (*arch)->syscall_prefix, *at = strstr(text, prefix);
		g_autofree char *other = NULL;

		if (!at)
			continue;
		other = g_strdup_printf("%.*s%s%s", (int)(at - text), text,
					matcher->arch->syscall_prefix, at + strlen(prefix));
		return string_id(other);
	}
	return name;
}

static uint32_t plain_function(const struct matcher *matcher, uint32_t given)
{
	uint32_t name = translate(matcher, given);
	const char *text = string_get(name) ?: "";
	int end = find(matcher->offset, text);
	g_autofree char *object = NULL;

	if (end >= 0) {
		object = g_strdup_printf("%.*s+?", end, text);
		return string_id(object);
	}
	end = find(matcher->suffixes, text);
	return end < 0 ? name : string_id_len(text, end);
}

uint32_t match_frame(struct matcher *matcher, uint32_t frame)
{
	uint32_t plain;

	if (!frame || matcher->same_build)
		return frame;
	plain = GPOINTER_TO_UINT(g_hash_table_lookup(matcher->frames, GUINT_TO_POINTER(frame)));
	if (plain)
		return plain;
	plain = frame_id(&(struct frame){
		.function = plain_function(matcher, frame_get(frame)->function),
		.flags = frame_get(frame)->flags,
	});
	g_hash_table_insert(matcher->frames, GUINT_TO_POINTER(frame), GUINT_TO_POINTER(plain));
	return plain;
}

/* Equal neighbours become one: how many there are depends on what was inlined or split off. */
static uint32_t match_stack(struct matcher *matcher, uint32_t stack)
{
	size_t count, kept = 0;
	const uint32_t *frames = stack_get(stack, &count);
	g_autofree uint32_t *plain = g_new(uint32_t, count);

	for (size_t i = 0; i < count; i++) {
		plain[kept] = match_frame(matcher, frames[i]);
		if (!kept || plain[kept] != plain[kept - 1] || matcher->same_build)
			kept++;
	}
	return stack_id(plain, kept);
}

static uint32_t match_lock(const struct matcher *matcher, uint32_t name)
{
	return name && !matcher->same_build && strchr(string_get(name), '@') ?
		       plain_function(matcher, name) :
		       name;
}

/* The kernel numbers its workers as it makes them, so those numbers are as good as pids. */
static uint32_t match_comm(uint32_t comm)
{
	return comm && g_str_has_prefix(string_get(comm), WORKER "/") ? string_id(WORKER) : comm;
}

/* Ids beside a name are a task's. Alone, as a CPU's is, an id is the name. */
static bool is_task(enum key key)
{
	size_t count = key_column_count(key), ids = 0;

	for (size_t i = 0; i < count; i++)
		ids += key_kinds[key].columns[i].unit == UNIT_ID;
	return ids && ids < count;
}

static bool is_matched(enum key key, size_t column)
{
	return key_kinds[key].columns[column].unit != UNIT_ID || !is_task(key);
}

size_t match_columns(const struct key_list *by, const struct column **columns)
{
	size_t count = 0;

	for (const enum key *key = by->keys; key < by->keys + by->count; key++) {
		for (size_t i = 0; i < key_column_count(*key); i++) {
			if (is_matched(*key, i))
				columns[count++] = &key_kinds[*key].columns[i];
		}
	}
	return count;
}

/* 0 is an unknown cell. */
static uint64_t word_of(struct matcher *matcher, enum key key, enum unit unit,
			const struct cell *cell)
{
	if (!cell->known)
		return 0;
	if (unit == UNIT_STACK)
		return match_stack(matcher, cell->id);
	if (unit == UNIT_TEXT)
		return is_task(key) ? match_comm(cell->id) : text_word(cell);
	return (uint64_t)cell->value + 1;
}

struct cell match_cell(const struct column *column, uint64_t word)
{
	if (column->unit == UNIT_STACK)
		return (struct cell){ .known = true, .id = word };
	if (column->unit == UNIT_TEXT)
		return word_text(word);
	return word ? number_cell((double)(word - 1)) : NO_CELL;
}

size_t match_words(struct matcher *matcher, const struct key_list *by, const uint64_t *values,
		   const struct key_context *context, uint64_t *words)
{
	size_t count = 0;

	for (const enum key *key = by->keys; key < by->keys + by->count; key++) {
		const struct key_kind *kind = &key_kinds[*key];
		struct cell cells[MAX_KEY_COLUMNS] = {};
		uint64_t value = *values++;

		if (kind->match == MATCH_FRAME)
			value = match_frame(matcher, value);
		else if (kind->match == MATCH_LOCK)
			value = match_lock(matcher, value);
		kind->cells(value, context, cells);
		for (size_t i = 0; i < key_column_count(*key); i++) {
			if (is_matched(*key, i))
				words[count++] =
					word_of(matcher, *key, kind->columns[i].unit, &cells[i]);
		}
	}
	return count;
}
