// SPDX-License-Identifier: GPL-2.0
#include "analysis/filter.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/conditions.h"
#include "model/names.h"
#include "samptrace_record.h"
#include "targets/cgroups.h"
#include "util/parse.h"

#define MAX_PID (4 << 20)
#define MAX_CPU 65535

/* --type is for the types of locks, so it goes with the key for their addresses. */
const struct filter_info filter_infos[FILTERS] = {
	[FILTER_PID] = { "--pid", KEY_PROCESS },      [FILTER_TID] = { "--tid", KEY_THREAD },
	[FILTER_COMM] = { "--comm", KEY_PROCESS },    [FILTER_CGROUP] = { "--cgroup", KEY_CGROUP },
	[FILTER_CPU] = { "--cpu", KEY_CPU },	      [FILTER_TYPE] = { "--type", KEY_ADDRESS },
	[FILTER_LOCK] = { "--lock", KEY_LOCK },	      [FILTER_CALLER] = { "--caller", KEY_CALLER },
	[FILTER_WHERE] = { "--where", KEY_ARGUMENT },
};

static bool add_cpus(GArray *ranges, const char *item, GError **error)
{
	g_auto(GStrv) ends = g_strsplit(item, "-", 2);
	uint32_t range[2];

	if (!parse_number("", ends[0], 0, MAX_CPU, &range[0], NULL) ||
	    !parse_number("", ends[1] ?: ends[0], range[0], MAX_CPU, &range[1], NULL))
		return fail_usage(error, "--cpu cannot be '%s'; write it like 3 or 0-3,8", item);
	g_array_append_vals(ranges, range, 2);
	return true;
}

static bool add_types(struct filter *filter, const char *item, GError **error)
{
	const struct name_set *first = NULL;
	bool known = false;

	for (size_t kind = 0; kind < MAX_EVENT_KINDS; kind++) {
		const struct name_set *types = event_kinds[kind].type_filter;

		first = first ?: types;
		known |= types && parse_set(types, item, &filter->subtypes[kind], NULL);
	}
	return known || parse_set(first, item, &(uint64_t){ 0 }, error);
}

static bool add_item(struct filter *filter, enum filter_kind kind, const char *item, GError **error)
{
	uint32_t id;

	/* The kernel cuts a name short, so a program's full name means its cut one. */
	if (kind == FILTER_COMM)
		g_ptr_array_add(filter->texts[kind], g_strndup(item, SAMPTRACE_COMM_LEN - 1));
	else if (kind == FILTER_CGROUP)
		g_ptr_array_add(filter->texts[kind], cgroup_canonical_path(item));
	else
		g_ptr_array_add(filter->texts[kind], g_strdup(item));

	if (kind == FILTER_CPU)
		return add_cpus(filter->numbers[kind], item, error);
	if (kind == FILTER_TYPE)
		return add_types(filter, item, error);
	if (kind != FILTER_PID && kind != FILTER_TID)
		return true;
	if (!parse_number(filter_infos[kind].option, item, 1, MAX_PID, &id, error))
		return false;
	g_array_append_val(filter->numbers[kind], id);
	return true;
}

static bool add_condition(struct filter *filter, const char *text, GError **error)
{
	struct condition *condition = condition_parse(text, error);

	if (!condition)
		return false;
	filter->conditions = filter->conditions ?: g_ptr_array_new_with_free_func(condition_free);
	g_ptr_array_add(filter->conditions, condition);
	g_ptr_array_add(filter->texts[FILTER_WHERE], g_strdup(text));
	return true;
}

bool filter_add(struct filter *filter, enum filter_kind kind, const char *text, GError **error)
{
	/* These can hold spaces. */
	bool commas_only = kind == FILTER_COMM || kind == FILTER_CGROUP || kind == FILTER_CALLER;
	g_auto(GStrv) items = parse_list(filter_infos[kind].option, text, error);

	if (!items)
		return false;
	if (commas_only) {
		g_strfreev(items);
		items = g_strsplit(text, ",", -1);
	}
	if (!(filter->given & BIT(kind))) {
		filter->given |= BIT(kind);
		filter->matched = filter->matched ?: g_new0(uint32_t, 1);
		filter->numbers[kind] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		filter->texts[kind] = g_ptr_array_new_with_free_func(g_free);
		filter->verdicts[kind] = g_byte_array_new();
	}
	if (kind == FILTER_WHERE)
		return add_condition(filter, text, error);
	for (char **item = items; *item; item++) {
		if (*g_strstrip(*item) && !add_item(filter, kind, *item, error))
			return false;
	}
	return true;
}

void filter_clear(struct filter *filter)
{
	for (size_t kind = 0; kind < FILTERS; kind++) {
		if (!(filter->given & BIT(kind)))
			continue;
		g_array_unref(filter->numbers[kind]);
		g_ptr_array_unref(filter->texts[kind]);
		g_byte_array_unref(filter->verdicts[kind]);
	}
	g_clear_pointer(&filter->conditions, g_ptr_array_unref);
	g_free(filter->matched);
	*filter = (struct filter){ 0 };
}

static uint64_t keys_of_conditions(const GPtrArray *conditions, bool only_numbers)
{
	uint64_t keys = 0;

	for (size_t i = 0; conditions && i < conditions->len; i++) {
		const struct condition *condition = conditions->pdata[i];

		keys |= !only_numbers || condition_needs_number(condition) ? BIT(condition->key) :
									     0;
	}
	return keys;
}

uint64_t filter_arguments(const struct filter *filter)
{
	return keys_of_conditions(filter->conditions, false);
}

uint64_t filter_numbers(const struct filter *filter)
{
	return keys_of_conditions(filter->conditions, true);
}

static bool all_hold(const GPtrArray *conditions, const struct event *event)
{
	for (size_t i = 0; i < conditions->len; i++) {
		if (!condition_holds(conditions->pdata[i], event))
			return false;
	}
	return true;
}

/* "mmap_lock" finds mm_struct.mmap_lock, and "my_lock" a module's mod:my_lock. */
static bool lock_matches(const char *pattern, const char *name)
{
	for (const char *part = name; part; part = strpbrk(part, ".:")) {
		part += part != name || strchr(".:", *part);
		if (!fnmatch(pattern, part, 0))
			return true;
		if (!*part)
			break;
	}
	return false;
}

/* "foo" finds the compiler's foo.isra.0 too. */
static bool caller_matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, 0) ||
	       (g_str_has_prefix(name, pattern) && strchr(".(", name[strlen(pattern)]));
}

static bool text_matches(enum filter_kind kind, const char *pattern, const char *name)
{
	switch (kind) {
	case FILTER_LOCK:
		return lock_matches(pattern, name);
	case FILTER_CALLER:
		return caller_matches(pattern, name);
	case FILTER_CGROUP:
		return !strcmp(pattern, "/") ||
		       (g_str_has_prefix(name, pattern) && strchr("/", name[strlen(pattern)]));
	default:
		return !strcmp(pattern, name);
	}
}

enum verdict {
	UNDECIDED,
	FAILS,
	PASSES
};

static bool name_passes(struct filter *filter, enum filter_kind kind, uint32_t name)
{
	const GPtrArray *patterns = filter->texts[kind];
	GByteArray *verdicts = filter->verdicts[kind];

	while (verdicts->len <= name)
		g_byte_array_append(verdicts, (const guint8[]){ UNDECIDED }, 1);
	if (verdicts->data[name] == UNDECIDED) {
		verdicts->data[name] = FAILS;
		for (size_t i = 0; name && *string_get(name) && i < patterns->len; i++) {
			if (text_matches(kind, patterns->pdata[i], string_get(name)))
				verdicts->data[name] = PASSES;
		}
	}
	return verdicts->data[name] == PASSES;
}

static bool has_number(const GArray *numbers, uint32_t number, size_t step)
{
	const uint32_t *values = (const uint32_t *)numbers->data;

	for (size_t i = 0; i < numbers->len; i += step) {
		if (number >= values[i] && number <= values[i + step - 1])
			return true;
	}
	return false;
}

static bool has_address(const GPtrArray *texts, uint64_t address)
{
	for (size_t i = 0; address && i < texts->len; i++) {
		char *end;

		if (g_ascii_strtoull(texts->pdata[i], &end, 16) == address && !*end)
			return true;
	}
	return false;
}

static bool passes(struct filter *filter, enum filter_kind kind, const struct event *event)
{
	const struct task *task = task_get(event->task);

	switch (kind) {
	case FILTER_PID:
		return has_number(filter->numbers[kind], task->pid, 1);
	case FILTER_TID:
		return has_number(filter->numbers[kind], task->tid, 1);
	case FILTER_CPU:
		return has_number(filter->numbers[kind], event->cpu, 2);
	case FILTER_COMM:
		return name_passes(filter, kind, task->comm) ||
		       name_passes(filter, kind, task->process_comm);
	case FILTER_CGROUP:
		return name_passes(filter, kind, task->cgroup);
	case FILTER_TYPE:
		return filter->subtypes[event->kind] & BIT(event->subtype);
	case FILTER_WHERE:
		return all_hold(filter->conditions, event);
	case FILTER_LOCK:
		return name_passes(filter, kind, event->name) ||
		       has_address(filter->texts[kind], event->address);
	default:
		return name_passes(filter, kind, frame_get(event->caller)->function);
	}
}

static bool passes_all(struct filter *filter, uint32_t kinds, const struct event *event)
{
	bool all = true;

	for (uint32_t left = filter->given & kinds; left; left &= left - 1) {
		if (passes(filter, __builtin_ctz(left), event))
			*filter->matched |= left & -left;
		else
			all = false;
	}
	return all;
}

bool filter_matches(struct filter *filter, const struct event *event)
{
	return passes_all(filter, UINT32_MAX, event);
}

bool filter_matches_task(struct filter *filter, uint32_t task)
{
	return passes_all(filter, TASK_FILTERS, &(struct event){ .task = task });
}

bool filter_matches_cgroup(struct filter *filter, uint32_t task)
{
	return passes_all(filter, BIT(FILTER_CGROUP), &(struct event){ .task = task });
}

bool filter_has_unmatched(const struct filter *filter)
{
	return filter->given && (filter->given & ~*filter->matched);
}

void filter_warn_of_unmatched(const struct filter *filter, struct run *run)
{
	for (size_t kind = 0; filter->given && kind < FILTERS; kind++) {
		if (filter->given & ~*filter->matched & BIT(kind))
			run_warn(run, "%s matches nothing; check it against a report without it",
				 filter_infos[kind].option);
	}
}

void filter_describe(const struct filter *filter, GString *text)
{
	for (size_t kind = 0; kind < FILTERS; kind++) {
		for (size_t i = 0; (filter->given & BIT(kind)) && i < filter->texts[kind]->len;
		     i++) {
			bool is_first = !i || kind == FILTER_WHERE;

			if (is_first)
				g_string_append_printf(text, "%s%s", text->len ? " " : "",
						       filter_infos[kind].option);
			g_string_append_printf(text, "%c%s", is_first ? ' ' : ',',
					       (const char *)filter->texts[kind]->pdata[i]);
		}
	}
}

char *filter_scope(const struct filter *filter, const char *command)
{
	GString *scope = g_string_new(NULL);

	filter_describe(filter, scope);
	if (command)
		g_string_append_printf(scope, "%s-- %s", scope->len ? " " : "", command);
	if (scope->len)
		g_string_prepend(scope, "only ");
	return g_string_free(scope, !scope->len);
}
