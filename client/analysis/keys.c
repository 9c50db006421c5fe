// SPDX-License-Identifier: GPL-2.0
#include "analysis/keys.h"

#include <inttypes.h>
#include <string.h>

#include "model/arguments.h"
#include "model/names.h"

#define VALUE(name, expression)                                               \
	static uint64_t name(const struct event *event G_GNUC_UNUSED,         \
			     const struct key_context *context G_GNUC_UNUSED) \
	{                                                                     \
		return expression;                                            \
	}

#define CELL(name, expression)                                                            \
	static void name(uint64_t value, const struct key_context *context G_GNUC_UNUSED, \
			 struct cell *cells)                                              \
	{                                                                                 \
		*cells = expression;                                                      \
	}

static uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

VALUE(time_value, event->time - event->time % context->interval)
VALUE(host_value, context->host)

uint64_t name_value(const struct event *event, const struct key_context *context G_GNUC_UNUSED)
{
	return event->name;
}

VALUE(address_value, event->address)
VALUE(cgroup_value, pair(task_get(event->task)->cgroup_name, task_get(event->task)->cgroup))
VALUE(idle_value, context->is_idle && context->is_idle(event))
VALUE(cpu_value, event->cpu)
VALUE(errno_value, event->error)
VALUE(caller_value, event->caller)
VALUE(program_value, task_get(event->task)->process_comm ?: string_id(""))
VALUE(process_value, pair(task_get(event->task)->pid, task_get(event->task)->process_comm))

CELL(number_cells, number_cell((double)value))

void id_cells(uint64_t value, const struct key_context *context G_GNUC_UNUSED, struct cell *cells)
{
	*cells = id_cell(value);
}

CELL(cgroup_cells, id_cell((uint32_t)value))
CELL(caller_cells, id_cell(frame_label(value)))

void stack_cells(uint64_t value, const struct key_context *context G_GNUC_UNUSED,
		 struct cell *cells)
{
	*cells = (struct cell){ .known = true, .id = value };
}

static uint64_t stack_value(const struct event *event, const struct key_context *context)
{
	if (!event->stack && event->caller && context->caller_for_stack)
		return stack_id(&event->caller, 1);
	return event->stack;
}

static void address_cells(uint64_t value, const struct key_context *context G_GNUC_UNUSED,
			  struct cell *cells)
{
	char text[24];

	g_snprintf(text, sizeof(text), "0x%016" PRIx64, value);
	*cells = value ? text_cell(text) : NO_CELL;
}

static void errno_cells(uint64_t value, const struct key_context *context G_GNUC_UNUSED,
			struct cell *cells)
{
	static const char *const names[] = {
#include "errno_names.inc"
	};
	const char *name = value < G_N_ELEMENTS(names) ? names[value] : NULL;
	char text[24];

	g_snprintf(text, sizeof(text), "%" PRIu64, value);
	*cells = value ? text_cell(name ?: text) : NO_CELL;
}

/* Words are kept as pointers that never change, which spares a lookup for each event. */
void word_cells(uint64_t value, const struct key_context *context G_GNUC_UNUSED, struct cell *cells)
{
	*cells = text_cell(GSIZE_TO_POINTER(value));
}

uint64_t subtype_value(const struct event *event, const struct key_context *context G_GNUC_UNUSED)
{
	const char *const *names = event_kinds[event->kind].subtype_names;

	return names ? GPOINTER_TO_SIZE(names[event->subtype]) : 0;
}

static uint64_t type_value(const struct event *event, const struct key_context *context)
{
	const struct event_kind *kind = &event_kinds[event->kind];

	return kind->type_of ? GPOINTER_TO_SIZE(kind->type_of(event)) :
			       subtype_value(event, context);
}

static uint64_t syscall_value(const struct event *event,
			      const struct key_context *context G_GNUC_UNUSED)
{
	const struct event_kind *kind = &event_kinds[event->kind];

	return GPOINTER_TO_SIZE(kind->syscall_of ? kind->syscall_of(event) :
						   string_get(event->syscall));
}

/* The totals use pid 0 for several processes of one name. An idle task is no process either. */
static void process_cells(uint64_t value, const struct key_context *context G_GNUC_UNUSED,
			  struct cell *cells)
{
	cells[0] = value >> 32 ? number_cell((double)(value >> 32)) : NO_CELL;
	cells[1] = NO_CELL;
	cells[2] = id_cell((uint32_t)value);
}

/* A thread that changes its name stays one row. Idle tasks share tid 0, and go by name. */
static uint64_t note_thread(const struct task *task, const struct key_context *context)
{
	/* The host takes the cgroup's place, since each host has its own tids. */
	uint64_t value = task_id(&(struct task){ .pid = task->pid,
						 .tid = task->pid ? task->tid : 0,
						 .comm = task->pid ? 0 : task->comm,
						 .cgroup = context->host });

	g_hash_table_insert(context->thread_names, GSIZE_TO_POINTER(value),
			    GUINT_TO_POINTER(task->comm));
	return value;
}

VALUE(thread_value, note_thread(task_get(event->task), context))

uint64_t other_thread_value(const struct event *event, const struct key_context *context)
{
	return note_thread(task_get(event->other_task), context);
}

VALUE(other_caller_value, event->other_caller)
CELL(other_caller_cells, value ? id_cell(frame_label(value)) : text_cell("unknown"))

static void thread_cells(uint64_t value, const struct key_context *context, struct cell *cells)
{
	cells[0] = number_cell(task_get(value)->pid);
	cells[1] = number_cell(task_get(value)->tid);
	cells[2] = id_cell(GPOINTER_TO_UINT(
		g_hash_table_lookup(context->thread_names, GSIZE_TO_POINTER(value))));
}

/* The name comes first, and has the key's own name. */
void other_thread_cells(uint64_t value, const struct key_context *context, struct cell *cells)
{
	struct cell thread[3];

	thread_cells(value, context, thread);
	cells[0] = thread[2].known ? thread[2] : text_cell("unknown");
	cells[1] = task_get(value)->pid ? thread[0] : NO_CELL;
	cells[2] = task_get(value)->pid ? thread[1] : NO_CELL;
}

struct key_kind key_kinds[KEYS] = {
	[KEY_TIME] = { NULL, time_value, number_cells, { { "time_ns", "TIME", UNIT_TIME } } },
	[KEY_HOST] = { "host", host_value, id_cells, { { "host", "HOST" } } },
	[KEY_LOCK] = { "lock", name_value, id_cells, { { "lock", "LOCK" } }, .match = MATCH_LOCK },
	[KEY_ADDRESS] = { "address",
			  address_value,
			  address_cells,
			  { { "address", "ADDRESS" } },
			  true,
			  MATCH_NEVER },
	[KEY_TYPE] = { "type", type_value, word_cells, { { "type", "TYPE" } } },
	[KEY_PROCESS] = { "process",
			  process_value,
			  process_cells,
			  { { "pid", "PID", UNIT_ID },
			    { "tid", "TID", UNIT_ID, .hidden = true },
			    { "comm", "PROCESS" } },
			  true },
	[KEY_THREAD] = { "thread",
			 thread_value,
			 thread_cells,
			 { { "pid", "PID", UNIT_ID },
			   { "tid", "TID", UNIT_ID },
			   { "comm", "THREAD" } },
			 true },
	[KEY_CGROUP] = { "cgroup", cgroup_value, cgroup_cells, { { "cgroup", "CGROUP" } } },
	[KEY_CPU] = { "cpu", cpu_value, number_cells, { { "cpu", "CPU", UNIT_ID } }, true },
	[KEY_SYSCALL] = { "syscall", syscall_value, word_cells, { { "syscall", "SYSCALL" } } },
	[KEY_ERRNO] = { "errno", errno_value, errno_cells, { { "errno", "ERRNO" } } },
	[KEY_HOLDER] = { "holder",
			 other_thread_value,
			 other_thread_cells,
			 { { "holder", "HOLDER" },
			   { "holder_pid", "ITS PID", UNIT_ID },
			   { "holder_tid", "ITS TID", UNIT_ID } },
			 true },
	[KEY_HOLDER_CALLER] = { "holder_caller",
				other_caller_value,
				other_caller_cells,
				{ { "holder_caller", "HELD IN" } },
				.match = MATCH_FRAME },
	[KEY_CALLER] = { "caller",
			 caller_value,
			 caller_cells,
			 { { "caller", "CALLER" } },
			 .match = MATCH_FRAME },
	[KEY_STACK] = { "stack", stack_value, stack_cells, { { "stack", "STACK", UNIT_STACK } } },
	[KEY_IDLE] = { "idle", idle_value, number_cells, { { "idle", "IDLE", UNIT_FLAG } } },
	[KEY_PROGRAM] = { "comm", program_value, id_cells, { { "comm", "PROCESS" } } },
};

void key_register(const struct key_kind *key)
{
	if (key->number >= KEY_ARGUMENT || key_kinds[key->number].value)
		g_error("the key %s has the number %u, which is not free", key->name,
			(unsigned int)key->number);
	key_kinds[key->number] = *key;
}

uint64_t key_value(enum key key, const struct event *event, const struct key_context *context)
{
	const struct key_kind *kind = &key_kinds[key];
	g_autofree char *label = NULL;
	struct argument argument;

	if (kind->value)
		return kind->value(event, context);
	if (!event_argument(event, kind->argument, &argument))
		return 0;
	label = argument_label(&argument);
	return text_word(
		&(struct cell){ .is_number = argument_is_number(&argument) && !argument.length,
				.id = string_id(label) });
}

CELL(argument_cells, word_text(value))

bool names_argument(const char *text)
{
	return !g_ascii_strncasecmp(text, ARGUMENT_PREFIX, strlen(ARGUMENT_PREFIX));
}

static void add_argument_key(enum key key, const char *typed, const char *argument)
{
	g_autofree char *whole =
		g_strconcat(names_argument(typed) ? "" : ARGUMENT_PREFIX, typed, NULL);
	g_autofree char *title = g_ascii_strup(argument, -1);
	const struct column column = { g_intern_string(whole), g_intern_string(title) };

	key_kinds[key] = (struct key_kind){ column.name,
					    NULL,
					    argument_cells,
					    { column },
					    .argument = g_intern_string(argument),
					    .measure = { column.name, column.title, UNIT_COUNT } };
}

bool parse_argument_key(const char *text, enum key *key, GError **error)
{
	g_auto(GStrv) parts =
		g_strsplit(text + (names_argument(text) ? strlen(ARGUMENT_PREFIX) : 0), "->", -1);
	g_autofree char *name = g_strjoinv(".", parts);
	const size_t longest = sizeof(((struct samptrace_argument *)0)->name) - 1;

	if (strpbrk(name, "=<>"))
		return fail_usage(error, "'%s' is a comparison; give that to --where", text);
	if (!g_regex_match_simple("^\\w+(\\.\\w+|\\[\\d+\\])*$", name,
				  G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) ||
	    !g_str_is_ascii(name))
		return fail_usage(error, "'%s' names no argument; write it like arg:skb.dev.name",
				  text);
	if (strlen(name) > longest)
		return fail_usage(error,
				  "'%s' is too long; an argument's name has up to %zu characters",
				  text, longest);
	for (*key = KEY_ARGUMENT; *key < KEYS; ++*key) {
		if (!key_kinds[*key].argument)
			add_argument_key(*key, text, name);
		if (!strcmp(key_kinds[*key].argument, name))
			return true;
	}
	return fail_usage(error, "at most %d arguments can be named in one run; name fewer",
			  KEYS - KEY_ARGUMENT);
}

static const char *key_meant_by(const char *name)
{
	if (!g_ascii_strcasecmp(name, "pid"))
		return key_kinds[KEY_PROCESS].name;
	return g_ascii_strcasecmp(name, "tid") ? name : key_kinds[KEY_THREAD].name;
}

bool parse_keys(const char *what, const char *text, uint64_t allowed, struct key_list *keys,
		GError **error)
{
	g_auto(GStrv) items = parse_list(what, text, error);
	const char *names[KEY_ARGUMENT + 1] = { [KEY_ARGUMENT] = allowed & ARGUMENT_KEYS ?
									 ARGUMENT_PREFIX "NAME" :
									 NULL };

	for (size_t key = 0; key < KEY_ARGUMENT; key++)
		names[key] = allowed & BIT(key) ? key_kinds[key].name : NULL;
	for (char **item = items; item && *item; item++) {
		enum key key;
		int found;

		if (names[KEY_ARGUMENT] && names_argument(*item)) {
			if (!parse_argument_key(*item, &key, error))
				return false;
		} else {
			found = parse_name("key", key_meant_by(*item), names, G_N_ELEMENTS(names),
					   error);
			if (found < 0)
				return false;
			key = found;
		}
		key_append(keys, key);
	}
	return items;
}

uint64_t key_set(const struct key_list *list)
{
	uint64_t set = 0;

	for (size_t i = 0; i < list->count; i++)
		set |= BIT(list->keys[i]);
	return set;
}

void key_append(struct key_list *list, enum key key)
{
	const uint64_t tasks = BIT(KEY_PROCESS) | BIT(KEY_THREAD);

	if (key_set(list) & (BIT(key) | (key == KEY_PROGRAM ? tasks : 0)))
		return;
	for (size_t i = 0; (BIT(key) & tasks) && i < list->count; i++) {
		if (list->keys[i] == KEY_PROGRAM) {
			list->keys[i] = key;
			return;
		}
	}
	list->keys[list->count++] = key;
}

size_t key_column_count(enum key key)
{
	size_t count = 0;

	while (count < MAX_KEY_COLUMNS && key_kinds[key].columns[count].name)
		count++;
	return count;
}
