// SPDX-License-Identifier: GPL-2.0
#include "analysis/filter.h"

#include <string.h>

#define MAX_SUBJECTS (KEY_ARGUMENT * (MAX_KEY_COLUMNS + 1))

const struct filter_info filter_infos[FILTERS] = {
	[FILTER_PID] = { "--pid", KEY_PROCESS },      [FILTER_TID] = { "--tid", KEY_THREAD },
	[FILTER_COMM] = { "--comm", KEY_PROCESS },    [FILTER_CGROUP] = { "--cgroup", KEY_CGROUP },
	[FILTER_CPU] = { "--cpu", KEY_CPU },	      [FILTER_TYPE] = { "--type", KEY_TYPE },
	[FILTER_LOCK] = { "--lock", KEY_LOCK },	      [FILTER_CALLER] = { "--caller", KEY_CALLER },
	[FILTER_WHERE] = { "--where", KEY_ARGUMENT }, [FILTER_ONLY] = { "--only", KEY_ARGUMENT },
	[FILTER_NOT] = { "--not", KEY_ARGUMENT },
};

struct filter_state {
	GPtrArray *criteria; /* in the order of their kinds */
	GPtrArray *conditions;
	struct key_context context;
	bool has_events, has_passed;
};

const struct criterion *filter_criterion(const struct filter *filter, size_t index)
{
	for (size_t i = 0; filter->state && i < filter->state->criteria->len; i++) {
		const struct criterion *criterion = filter->state->criteria->pdata[i];

		if ((!filter->only_tasks || (BIT(criterion->subject.kind) & TASK_FILTERS)) &&
		    !index--)
			return criterion;
	}
	return NULL;
}

const struct condition *filter_condition(const struct filter *filter, size_t index)
{
	return filter->state && !filter->only_tasks && index < filter->state->conditions->len ?
		       filter->state->conditions->pdata[index] :
		       NULL;
}

static int column_named(enum key key, const char *name)
{
	for (size_t i = 0; i < key_column_count(key); i++) {
		if (key_kinds[key].columns[i].unit == UNIT_ID &&
		    !strcmp(key_kinds[key].columns[i].name, name))
			return (int)i;
	}
	return ANY_COLUMN;
}

static struct subject subject_of_option(enum filter_kind kind)
{
	const struct filter_info *info = &filter_infos[kind];
	const char *name = info->option + strlen("--");

	return (struct subject){ kind, info->key, column_named(info->key, name), name };
}

static void add_subject(GArray *subjects, struct subject subject)
{
	for (size_t i = 0; i < subjects->len; i++) {
		if (!strcmp(g_array_index(subjects, struct subject, i).name, subject.name))
			return;
	}
	g_array_append_val(subjects, subject);
}

/* Every key, and every other field that a key gives a row. */
static bool find_subject(const char *name, struct subject *subject, GError **error)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct subject));
	const char *names[MAX_SUBJECTS];
	int found;

	for (enum filter_kind kind = 0; kind < FILTER_WHERE; kind++)
		add_subject(all, subject_of_option(kind));
	for (enum key key = 0; key < KEY_ARGUMENT; key++) {
		const struct key_kind *kind = &key_kinds[key];

		if (!kind->name)
			continue;
		add_subject(all, (struct subject){ FILTER_ONLY, key, ANY_COLUMN, kind->name });
		for (int i = 0; i < (int)key_column_count(key); i++)
			add_subject(all,
				    (struct subject){ FILTER_ONLY, key, i, kind->columns[i].name });
	}
	add_subject(all,
		    (struct subject){ FILTER_ONLY, KEY_CGROUP, CGROUP_NAME_COLUMN, "cgroup_name" });
	for (size_t i = 0; i < all->len; i++)
		names[i] = g_array_index(all, struct subject, i).name;
	found = parse_name("key", name, names, all->len, error);
	if (found >= 0)
		*subject = g_array_index(all, struct subject, found);
	return found >= 0;
}

const char *filter_find_key(const char *name)
{
	struct subject subject;

	return find_subject(name, &subject, NULL) ? subject.name : NULL;
}

char *filter_option_of(const struct criterion *criterion)
{
	if (!criterion->is_negated && criterion->subject.kind != FILTER_ONLY)
		return g_strdup(filter_infos[criterion->subject.kind].option);
	return g_strconcat(criterion->is_negated ? "--not " : "--only ", criterion->subject.name,
			   NULL);
}

static enum filter_kind kind_of(const struct criterion *criterion)
{
	return criterion->is_negated ? FILTER_NOT : criterion->subject.kind;
}

static int by_kind(gconstpointer a, gconstpointer b)
{
	return (int)kind_of(*(struct criterion *const *)a) -
	       (int)kind_of(*(struct criterion *const *)b);
}

static bool add_criterion(struct filter_state *state, const struct subject *subject,
			  bool is_negated, const char *list, GError **error)
{
	struct criterion *criterion = NULL;
	g_autofree char *option = NULL;

	for (size_t i = 0; i < state->criteria->len; i++) {
		struct criterion *each = state->criteria->pdata[i];

		if (!strcmp(each->subject.name, subject->name) && each->is_negated == is_negated)
			criterion = each;
	}
	if (!criterion) {
		criterion = criterion_new(subject, is_negated);
		g_ptr_array_add(state->criteria, criterion);
		g_ptr_array_sort(state->criteria, by_kind);
	}
	option = filter_option_of(criterion);
	return criterion_add(criterion, option, list, error);
}

static bool add_condition(struct filter_state *state, const char *text, GError **error)
{
	struct condition *condition = condition_parse(text, error);

	if (condition)
		g_ptr_array_add(state->conditions, condition);
	return condition;
}

/* KEY=LIST. KEY!=LIST says the opposite. */
static bool add_keyed(struct filter_state *state, enum filter_kind kind, const char *text,
		      GError **error)
{
	const char *option = filter_infos[kind].option, *sign = text + strcspn(text, "!=<>");
	g_autofree char *name = g_strstrip(g_strndup(text, sign - text)), *condition = NULL;
	bool is_negated = (kind == FILTER_NOT) != (*sign == '!');
	const char *list = sign + (*sign == '!');
	struct subject subject;

	if (*list != '=' || !*name)
		return fail_usage(error,
				  "%s '%s' is not KEY=LIST; write it like %s cause=futex,poll, %s",
				  option, text, option,
				  strpbrk(text, "<>") ? "and compare arguments with --where" :
							"with any key of --by");
	list += 1 + (list[1] == '=');
	if (!names_argument(name))
		return find_subject(name, &subject, error) &&
		       add_criterion(state, &subject, is_negated, list, error);
	condition = g_strconcat(name, is_negated ? "!=" : "=", list, NULL);
	return add_condition(state, condition, error);
}

static const char *task_pattern(const struct criterion *criterion)
{
	for (EACH_VALUE(value, criterion)) {
		if ((BIT(kind_of(criterion)) & TASK_FILTERS) && !value->pattern.is_plain)
			return value->pattern.text;
	}
	return NULL;
}

const char *filter_task_pattern(const struct filter *filter)
{
	const struct criterion *criterion;

	for (EACH_PART(criterion, filter)) {
		if (task_pattern(criterion))
			return task_pattern(criterion);
	}
	return NULL;
}

static void forget_given(struct filter *filter)
{
	for (size_t kind = 0; kind < FILTERS; kind++) {
		g_clear_pointer(&filter->numbers[kind], g_array_unref);
		g_clear_pointer(&filter->texts[kind], g_ptr_array_unref);
	}
	filter->given = 0;
}

static void give(struct filter *filter, enum filter_kind kind)
{
	if (filter->given & BIT(kind))
		return;
	filter->given |= BIT(kind);
	filter->numbers[kind] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	filter->texts[kind] = g_ptr_array_new();
}

static void give_values(struct filter *filter, enum filter_kind kind,
			const struct criterion *criterion)
{
	GPtrArray *texts = filter->texts[kind];

	for (EACH_VALUE(value, criterion)) {
		g_ptr_array_add(texts, value->pattern.text);
		if (kind <= FILTER_TID)
			g_array_append_val(filter->numbers[kind], value->first);
	}
	for (EACH_VALUE(value, criterion)) {
		if (kind == FILTER_COMM && value->whole_list &&
		    strlen(value->whole_list) < SAMPTRACE_COMM_LEN &&
		    texts->len < SAMPTRACE_MAX_FILTERS &&
		    !g_ptr_array_find_with_equal_func(texts, value->whole_list, g_str_equal, NULL))
			g_ptr_array_add(texts, value->whole_list);
	}
}

static void list_given(struct filter *filter)
{
	const struct criterion *criterion;

	forget_given(filter);
	for (EACH_PART(criterion, filter)) {
		enum filter_kind kind = task_pattern(criterion) ? FILTER_ONLY : kind_of(criterion);

		give(filter, kind);
		if (kind < FILTER_WHERE)
			give_values(filter, kind, criterion);
	}
	if (filter_condition(filter, 0))
		give(filter, FILTER_WHERE);
}

static struct filter_state *state_new(void)
{
	struct filter_state *state = g_new0(struct filter_state, 1);

	state->criteria = g_ptr_array_new_with_free_func(criterion_free);
	state->conditions = g_ptr_array_new_with_free_func(condition_free);
	state->context.thread_names = g_hash_table_new(NULL, NULL);
	return state;
}

bool filter_add(struct filter *filter, enum filter_kind kind, const char *text, GError **error)
{
	struct subject subject = subject_of_option(kind);
	struct filter_state *state = filter->state = filter->state ?: state_new();
	bool ok = kind == FILTER_WHERE ? add_condition(state, text, error) :
		  kind > FILTER_WHERE  ? add_keyed(state, kind, text, error) :
					 add_criterion(state, &subject, false, text, error);

	list_given(filter);
	return ok;
}

void filter_clear(struct filter *filter)
{
	forget_given(filter);
	if (!filter->state)
		return;
	g_ptr_array_unref(filter->state->criteria);
	g_ptr_array_unref(filter->state->conditions);
	g_hash_table_unref(filter->state->context.thread_names);
	g_clear_pointer(&filter->state, g_free);
}

uint64_t filter_keys(const struct filter *filter)
{
	const struct condition *condition;
	const struct criterion *criterion;
	uint64_t keys = 0;

	for (EACH_PART(criterion, filter))
		keys |= BIT(criterion->subject.key);
	for (EACH_PART(condition, filter))
		keys |= BIT(condition->key);
	return keys;
}

uint64_t filter_arguments(const struct filter *filter)
{
	return filter_keys(filter) & ARGUMENT_KEYS;
}

uint64_t filter_numbers(const struct filter *filter)
{
	const struct condition *condition;
	uint64_t keys = 0;

	for (EACH_PART(condition, filter))
		keys |= condition_needs_number(condition) ? BIT(condition->key) : 0;
	return keys;
}

bool filter_has_ids(const struct filter *filter)
{
	const struct criterion *criterion;

	for (EACH_PART(criterion, filter)) {
		bool of_tasks = criterion->subject.kind != FILTER_COMM &&
				key_column_count(criterion->subject.key) > 1;

		/* A short word such as "face" is a name, though it could be hex. */
		for (EACH_VALUE(value, criterion)) {
			if (criterion->subject.key == KEY_ADDRESS || value->address > UINT32_MAX ||
			    (of_tasks && value->is_number))
				return true;
		}
	}
	return false;
}

void filter_set_context(struct filter *filter, const struct key_context *context)
{
	struct filter_state *state = filter->state;

	/* The names of threads stay apart, or events that are left out would rename rows. */
	if (state) {
		GHashTable *thread_names = state->context.thread_names;

		state->context = *context;
		state->context.thread_names = thread_names;
	}
}

/* This goes on after a part that fails, so that no other is taken for one that matches nothing. */
static bool passes(struct filter_state *state, uint32_t kinds, const struct event *event, bool real)
{
	bool all = true;

	for (size_t i = 0; state && i < state->criteria->len; i++) {
		struct criterion *criterion = state->criteria->pdata[i];

		if (kinds & BIT(criterion->subject.kind))
			all &= criterion_has(criterion, event, &state->context, real) !=
			       criterion->is_negated;
	}
	return all;
}

bool filter_matches(struct filter *filter, const struct event *event)
{
	struct filter_state *state = filter->state;
	bool all;

	if (!state || filter->only_tasks)
		return filter_matches_task(filter, event->task);
	all = passes(state, UINT32_MAX, event, true);
	for (size_t i = 0; i < state->conditions->len; i++)
		all &= condition_holds(state->conditions->pdata[i], event);
	state->has_events = true;
	state->has_passed |= all;
	return all;
}

bool filter_matches_task(struct filter *filter, uint32_t task)
{
	return passes(filter->state, TASK_FILTERS, &(struct event){ .task = task }, false);
}

bool filter_matches_cgroup(struct filter *filter, uint32_t task)
{
	const struct event event = { .task = task };
	bool all = true;

	for (size_t i = 0; filter->state && i < filter->state->criteria->len; i++) {
		struct criterion *criterion = filter->state->criteria->pdata[i];

		if (criterion->subject.key == KEY_CGROUP)
			all &= criterion_has(criterion, &event, &filter->state->context, false) !=
			       criterion->is_negated;
	}
	return all;
}

bool filter_passes_nothing(const struct filter *filter)
{
	return filter->state && filter->state->has_events && !filter->state->has_passed;
}

static void describe_criterion(const struct criterion *criterion, GString *text)
{
	g_autofree char *option = filter_option_of(criterion);
	char before = strchr(option, ' ') ? '=' : ' ';

	g_string_append_printf(text, "%s%s", text->len ? " " : "", option);
	for (EACH_VALUE(value, criterion)) {
		g_string_append_printf(text, "%c%s", before, value->pattern.text);
		before = ',';
	}
}

void filter_describe(const struct filter *filter, GString *text)
{
	const struct condition *condition;
	const struct criterion *criterion;

	for (EACH_PART(criterion, filter))
		describe_criterion(criterion, text);
	for (EACH_PART(condition, filter))
		g_string_append_printf(text, "%s--where %s", text->len ? " " : "", condition->text);
}

char *filter_scope(const struct filter *filter, const char *command)
{
	GString *scope = g_string_new(NULL);

	filter_describe(filter, scope);
	if (command)
		g_string_append_printf(scope, "%s-- %s", scope->len ? " " : "", command);
	if (scope->len && !g_str_has_prefix(scope->str, "--only"))
		g_string_prepend(scope, "only ");
	return g_string_free(scope, !scope->len);
}
