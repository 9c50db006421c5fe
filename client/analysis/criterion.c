// SPDX-License-Identifier: GPL-2.0
#include "analysis/criterion.h"

#include <string.h>

#include "model/names.h"
#include "targets/cgroups.h"

#define MAX_PID (4 << 20)
#define MAX_CPU 65535

/* What a table has for a value that is not known. */
#define UNKNOWN "-"

static void clear_value(void *data)
{
	struct value *value = data;

	pattern_clear(&value->pattern);
	g_free(value->subtypes);
	g_free(value->whole_list);
}

struct criterion *criterion_new(const struct subject *subject, bool is_negated)
{
	struct criterion *criterion = g_new(struct criterion, 1);

	*criterion = (struct criterion){ *subject, is_negated,
					 g_array_new(FALSE, FALSE, sizeof(struct value)) };
	g_array_set_clear_func(criterion->values, clear_value);
	for (size_t i = 0; i < THINGS; i++)
		criterion->verdicts[i] = g_hash_table_new(NULL, NULL);
	return criterion;
}

void criterion_free(void *data)
{
	struct criterion *criterion = data;

	for (size_t i = 0; i < THINGS; i++)
		g_hash_table_unref(criterion->verdicts[i]);
	g_array_unref(criterion->values);
	g_free(criterion);
}

static enum unit unit_of(const struct subject *subject)
{
	if (subject->column == CGROUP_NAME_COLUMN ||
	    (subject->column == ANY_COLUMN && key_column_count(subject->key) > 1))
		return UNIT_TEXT;
	return key_kinds[subject->key].columns[MAX(subject->column, 0)].unit;
}

static enum name_style style_of(const struct subject *subject)
{
	const struct key_kind *key = &key_kinds[subject->key];

	if (subject->kind == FILTER_CGROUP)
		return STYLE_OF_CGROUP;
	if (key->match == MATCH_LOCK)
		return STYLE_OF_LOCK;
	if (key->match == MATCH_FRAME || unit_of(subject) == UNIT_STACK)
		return STYLE_OF_FUNCTION;
	if (key_column_count(subject->key) > 1)
		return STYLE_OF_TASK;
	return key->cells == word_cells || subject->key == KEY_ERRNO ? STYLE_OF_WORD :
								       STYLE_OF_NAME;
}

static bool read_cpus(struct value *value, const char *what, const char *item, GError **error)
{
	g_auto(GStrv) ends = g_strsplit(item, "-", 2);

	if (!parse_number("", ends[0], 0, MAX_CPU, &value->first, NULL) ||
	    !parse_number("", ends[1] ?: ends[0], value->first, MAX_CPU, &value->last, NULL))
		return fail_usage(error, "%s cannot be '%s'; write it like 3 or 0-3,8", what, item);
	return true;
}

static bool read_flag(struct value *value, const char *item, GError **error)
{
	static const char *const names[] = { "no", "yes", "false", "true", "0", "1" };
	int found = parse_name("answer", item, names, G_N_ELEMENTS(names), error);

	value->first = value->last = found % 2;
	return found >= 0;
}

static const struct name_set *lock_types(void)
{
	size_t kind = 0;

	while (!event_kinds[kind].type_filter)
		kind++;
	return event_kinds[kind].type_filter;
}

bool refuse_type(const char *text, GError **error)
{
	parse_set(lock_types(), text, &(uint64_t){ 0 }, error);
	return false;
}

bool is_subtype_of(const struct event_kind *kind, const char *text)
{
	return kind->subtype_names &&
	       parse_name("", text, kind->subtype_names, kind->subtypes, NULL) >= 0;
}

/* Not every view lists its types, so only what is plainly none of them is refused here. */
static bool read_type(struct value *value, const char *item, GError **error)
{
	const struct name_set *locks = lock_types();
	g_autofree uint64_t *subtypes = g_new0(uint64_t, MAX_EVENT_KINDS);
	bool is_listed = false, is_known = false;

	for (size_t i = 0; i < MAX_EVENT_KINDS; i++) {
		const struct event_kind *kind = &event_kinds[i];

		is_listed |=
			kind->type_filter && parse_set(kind->type_filter, item, &subtypes[i], NULL);
		is_known |= is_subtype_of(kind, item);
	}
	if (is_listed)
		value->subtypes = g_steal_pointer(&subtypes);
	if (is_listed || is_known || strchr(item, '*'))
		return true;
	return (g_ascii_isalpha(*item) && !nearest_name(item, locks->names, locks->count)) ||
	       refuse_type(item, error);
}

static uint64_t read_address(const char *item)
{
	char *end;
	uint64_t address = g_ascii_strtoull(item, &end, 16);

	return *end ? 0 : address;
}

/* Whatever @item can be besides a name. */
static bool read_number(struct value *value, const struct subject *subject, const char *what,
			const char *item, GError **error)
{
	bool is_id = unit_of(subject) == UNIT_ID;

	if (subject->key == KEY_LOCK || subject->key == KEY_ADDRESS)
		value->address = read_address(item);
	if (subject->kind == FILTER_TYPE)
		return read_type(value, item, error);
	value->is_number = true;
	if (subject->kind == FILTER_CPU)
		return read_cpus(value, what, item, error);
	if (unit_of(subject) == UNIT_FLAG)
		return read_flag(value, item, error);
	/* The kernel's -2 is ENOENT too. */
	item += subject->key == KEY_ERRNO && *item == '-';
	value->is_number = parse_number(what, item, subject->kind <= FILTER_TID, MAX_PID,
					&value->first, is_id ? error : NULL);
	value->last = value->first;
	return value->is_number || !is_id;
}

/* The kernel names a task after the last part of its program's path, and cuts that short. */
static char *comm_of(const char *item)
{
	bool is_path =
		*item == '/' || g_str_has_prefix(item, "./") || g_str_has_prefix(item, "../");
	/* As ps has a kernel thread. */
	bool has_brackets = *item == '[' && g_str_has_suffix(item, "]") && item[2];
	g_autofree char *name = is_path	     ? g_path_get_basename(item) :
				has_brackets ? g_strndup(item + 1, strlen(item) - 2) :
					       g_strdup(item);
	struct pattern pattern;

	pattern_init(&pattern, name, STYLE_OF_TASK);
	if (pattern.is_plain)
		name[MIN(strlen(name), SAMPTRACE_COMM_LEN - 1)] = '\0';
	pattern_clear(&pattern);
	return g_steal_pointer(&name);
}

static char *canonical(const char *item, enum name_style style)
{
	if (style == STYLE_OF_CGROUP && strcmp(item, UNKNOWN))
		return cgroup_canonical_path(item);
	return style == STYLE_OF_TASK ? comm_of(item) : g_strdup(item);
}

static bool add_value(struct criterion *criterion, const char *what, const char *item,
		      const char *list, GError **error)
{
	enum name_style style = style_of(&criterion->subject);
	g_autofree char *text = canonical(item, style);
	struct value value = { 0 };

	if (!read_number(&value, &criterion->subject, what, item, error))
		return false;
	pattern_init(&value.pattern, text, style);
	g_array_append_val(criterion->values, value);
	if (strcmp(list, text) && unit_of(&criterion->subject) != UNIT_ID)
		criterion_value(criterion, criterion->values->len - 1)->whole_list = g_strdup(list);
	return true;
}

/* Otherwise spaces do as well as commas. */
static bool may_have_spaces(const struct subject *subject, const char *item)
{
	if (subject->kind == FILTER_LOCK)
		return strpbrk(item, "()<>[");
	return subject->kind != FILTER_TYPE && unit_of(subject) != UNIT_ID;
}

bool criterion_add(struct criterion *criterion, const char *what, const char *list, GError **error)
{
	g_autofree char *in_one_line = g_strdelimit(g_strdup(list), "\n", ',');
	g_autofree char *plain = with_plain_spaces(in_one_line);
	g_autoptr(GPtrArray) items = split_names(plain);

	if (!items->len)
		return refuse_empty_list(what, error);
	for (size_t i = 0; i < items->len; i++) {
		int most = may_have_spaces(&criterion->subject, items->pdata[i]) ? 1 : -1;
		g_auto(GStrv) words = g_strsplit(items->pdata[i], " ", most);

		for (char **word = words; *word; word++) {
			if (**word && !add_value(criterion, what, *word, list, error))
				return false;
		}
	}
	return true;
}

/* One question to a criterion. */
struct asking {
	struct criterion *criterion;
	const struct key_context *context;
	bool real;
};

static bool note(const struct asking *asking, struct value *value, bool matches)
{
	value->exists |= matches;
	value->matched |= matches && asking->real;
	return matches;
}

/* Tries every value, since each is to know whether it has matched. */
#define ANY_VALUE(asking, test)                              \
	({                                                   \
		bool any_ = false;                           \
		for (EACH_VALUE(value, (asking)->criterion)) \
			any_ |= note(asking, value, test);   \
		any_;                                        \
	})

enum verdict {
	JUDGED = 1,
	MATCHES = 2,
	NOTED = 4,
};

static bool remember(const struct asking *asking, enum thing thing, uint64_t number,
		     bool (*judge)(const struct asking *asking, uint64_t number))
{
	GHashTable *verdicts = asking->criterion->verdicts[thing];
	size_t verdict = GPOINTER_TO_SIZE(g_hash_table_lookup(verdicts, GSIZE_TO_POINTER(number)));

	if (!(verdict & (asking->real ? NOTED : JUDGED))) {
		verdict =
			JUDGED | (asking->real ? NOTED : 0) | (judge(asking, number) ? MATCHES : 0);
		g_hash_table_insert(verdicts, GSIZE_TO_POINTER(number), GSIZE_TO_POINTER(verdict));
	}
	return verdict & MATCHES;
}

static bool has_number(const struct asking *asking, uint64_t number)
{
	return ANY_VALUE(asking,
			 value->is_number && number >= value->first && number <= value->last);
}

static bool has_address(const struct asking *asking, uint64_t address)
{
	return address && ANY_VALUE(asking, value->address == address);
}

static bool is_name(const struct value *value, const char *name)
{
	if (!name || !*name)
		return !strcmp(value->pattern.text, UNKNOWN);
	return pattern_matches(&value->pattern, name) ||
	       (value->whole_list && is_printed_as(name, value->whole_list));
}

static bool judge_name(const struct asking *asking, uint64_t name)
{
	return ANY_VALUE(asking, is_name(value, string_get(name)));
}

static bool has_name(const struct asking *asking, uint32_t name)
{
	return remember(asking, THING_NAME, name, judge_name);
}

/* Only what is written with a place is held against one, or *lock* would find all of lock.c. */
static bool judge_frame(const struct asking *asking, uint64_t frame)
{
	return has_name(asking, frame_get(frame)->function) |
	       ANY_VALUE(asking, value->pattern.may_have_place &&
					 is_name(value, string_get(frame_label(frame))));
}

static bool judge_stack(const struct asking *asking, uint32_t stack)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);
	bool any = !count && has_name(asking, 0);

	for (size_t i = 0; i < count; i++)
		any |= remember(asking, THING_FRAME, frames[i], judge_frame);
	return any;
}

static bool has_cell(const struct asking *asking, const struct cell *cell, enum unit unit)
{
	if (unit == UNIT_STACK)
		return judge_stack(asking, cell->id);
	if (unit == UNIT_TEXT)
		return has_name(asking, cell->id);
	return cell->known && has_number(asking, (uint64_t)cell->value);
}

static bool judge_value(const struct asking *asking, uint64_t number)
{
	enum key key = asking->criterion->subject.key;
	struct cell cell;

	if (key_kinds[key].match == MATCH_FRAME && number)
		return judge_frame(asking, number);
	key_kinds[key].cells(number, asking->context, &cell);
	return has_cell(asking, &cell, key_kinds[key].columns[0].unit) |
	       (key == KEY_ERRNO && has_number(asking, number)) |
	       (key == KEY_ADDRESS && has_address(asking, number));
}

/* A task goes by its name and by its own id, which is the last one that people are shown. */
static bool has_task(const struct asking *asking, uint64_t number)
{
	const struct subject *subject = &asking->criterion->subject;
	const struct key_kind *key = &key_kinds[subject->key];
	struct cell cells[MAX_KEY_COLUMNS];
	bool any = false, seen_id = false;

	key->cells(number, asking->context, cells);
	if (subject->column != ANY_COLUMN)
		return has_cell(asking, &cells[subject->column], unit_of(subject));
	for (size_t i = key_column_count(subject->key); i-- > 0;) {
		bool is_id = key->columns[i].unit == UNIT_ID;

		if (key->columns[i].hidden || (is_id && seen_id))
			continue;
		seen_id |= is_id;
		any |= has_cell(asking, &cells[i], key->columns[i].unit);
	}
	return any;
}

static bool has_key(const struct asking *asking, const struct event *event)
{
	const struct subject *subject = &asking->criterion->subject;
	uint64_t number = key_value(subject->key, event, asking->context);

	if (subject->column == CGROUP_NAME_COLUMN)
		return has_name(asking, cgroup_name_cell(number).id);
	/* A thread keeps its number when it changes its name. */
	if (key_column_count(subject->key) > 1)
		return has_task(asking, number);
	return remember(asking, THING_VALUE, number, judge_value);
}

static bool has_subtype(const struct asking *asking, const struct event *event)
{
	return ANY_VALUE(asking,
			 value->subtypes && (value->subtypes[event->kind] & BIT(event->subtype)));
}

bool criterion_has(struct criterion *criterion, const struct event *event,
		   const struct key_context *context, bool real)
{
	const struct asking asking = { criterion, context, real };
	const struct task *task = task_get(event->task);

	for (size_t i = 0; criterion->generation != names_generation() && i < THINGS; i++)
		g_hash_table_remove_all(criterion->verdicts[i]);
	criterion->generation = names_generation();

	switch (criterion->subject.kind) {
	case FILTER_PID:
		return has_number(&asking, task->pid);
	case FILTER_TID:
		return has_number(&asking, task->tid);
	case FILTER_COMM:
		return has_name(&asking, task->comm ?: task->process_comm) |
		       has_name(&asking, task->process_comm ?: task->comm);
	case FILTER_CGROUP:
		return has_name(&asking, task->cgroup);
	case FILTER_TYPE:
		return has_key(&asking, event) | has_subtype(&asking, event);
	case FILTER_LOCK:
		return has_name(&asking, event->name) | has_address(&asking, event->address);
	default:
		return has_key(&asking, event);
	}
}

GPtrArray *criterion_names_seen(const struct criterion *criterion)
{
	GPtrArray *names = g_ptr_array_new();
	GHashTableIter each;
	void *name;

	g_hash_table_iter_init(&each, criterion->verdicts[THING_NAME]);
	while (criterion->generation == names_generation() &&
	       g_hash_table_iter_next(&each, &name, NULL)) {
		if (name && *string_get(GPOINTER_TO_UINT(name)))
			g_ptr_array_add(names, (void *)string_get(GPOINTER_TO_UINT(name)));
	}
	return names;
}
