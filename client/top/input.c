// SPDX-License-Identifier: GPL-2.0
#include "top/input.h"

#include "targets/functions.h"
#include "targets/tracepoints.h"
#include "top/model.h"
#include "top/save.h"

#define MAX_ANSWER 1024

/* With the keys for views. */
#define HELP                                                                       \
	"%-15s Switch view. One that needs other probes starts afresh.\n"          \
	"Up, Down, j, k  Select a row. PgUp, PgDn, Home and End go further.\n"     \
	"Enter           Open the row: its callers, then a caller's stacks.\n"     \
	"Esc             Drop the filter, or else go back.\n"                      \
	"Left, Right     Sort by another column; also < and >.\n"                  \
	"w               Show every column that has a value, or the usual ones.\n" \
	"/               Filter the rows by a part of a name, or by an id.\n"      \
	"b               Choose what makes a row, as --by does.\n"                 \
	"i               Choose how far back the rows go: 10s, 5m.\n"              \
	"z               Count from now on.\n"                                     \
	"r               Change the rate.\n"                                       \
	"f, t            Name the kernel functions or the tracepoints to show.\n"  \
	"p, Space        Pause, which takes the probes off; or start afresh.\n"    \
	"s               Save all that has been seen, as a new recording.\n"       \
	"!               Read the warnings.\n"                                     \
	"q               Quit, and put the module's settings back.\n"              \
	"\n"                                                                       \
	"'~' marks an estimate, '±' or '..' a percentage's 95%% interval,\n"      \
	"and '-' what was not measured. An event counts where it ends."

static bool set_search(struct top *top, const char *answer, GError **error G_GNUC_UNUSED)
{
	struct level *level = top_level(top);

	g_free(level->search);
	level->search = *answer ? g_strdup(answer) : NULL;
	top_refresh(top);
	top_move_cursor(top, -(ssize_t)level->cursor);
	return true;
}

static bool set_keys(struct top *top, const char *answer, GError **error)
{
	struct key_list keys = { 0 };

	return parse_keys("the list of keys", answer, top->view->keys, &keys, error) &&
	       top_set_keys(top, &keys, error);
}

static bool set_rate(struct top *top, const char *answer, GError **error)
{
	if (!parse_rate(answer, &top->new_rate, error))
		return false;
	top->request->rate = top->new_rate;
	return true;
}

static bool set_span(struct top *top, const char *answer, GError **error)
{
	uint64_t span;

	if (!parse_duration("the interval", answer, &span, error))
		return false;
	if (span < NS_PER_MS || span > MAX_SPAN)
		return fail_usage(error, "the interval cannot be '%s'; give 1ms to 1h", answer);
	top->span = span;
	top_refresh(top);
	return true;
}

static bool check_tracepoints(const GPtrArray *patterns, GError **error)
{
	g_autofree char *events = tracefs_file("available_events", error);
	g_autoptr(GPtrArray) all = events ? read_tracepoints(events, KALLSYMS, error) : NULL;

	for (size_t i = 0; all && i < patterns->len; i++) {
		g_autofree char *pattern =
			g_strndup(patterns->pdata[i], strcspn(patterns->pdata[i], "@"));
		g_autoptr(GPtrArray) found = match_tracepoints(all, pattern, error);

		if (!found)
			return false;
	}
	return all;
}

static bool parse_names(int id, const char *answer, GPtrArray *names, GError **error)
{
	g_autofree char *what = g_strdup_printf("the list of %ss",
						key_kinds[probe_table[id]->view->target_key].name);
	g_auto(GStrv) items = parse_list(what, answer, error);
	g_autofree char *prefix = g_strconcat(probe_names[id], ":", NULL);
	struct watch_request named = { .functions = names, .tracepoints = names };
	uint64_t probes = 0;

	for (char **item = items; item && *item; item++) {
		g_autofree char *probe =
			g_strconcat(g_str_has_prefix(*item, prefix) ? "" : prefix, *item, NULL);

		if (!parse_probes(probe, &probes, &named, error))
			return false;
	}
	if (!items)
		return false;
	return probe_table[id]->target == TARGET_FUNCTIONS ?
		       find_functions(names, KALLSYMS, NULL, error) :
		       check_tracepoints(names, error);
}

static bool set_names(struct top *top, enum probe_target target, const char *answer, GError **error)
{
	g_autoptr(GPtrArray) named = g_ptr_array_new_with_free_func(g_free);
	int id = probe_with_target(ALL_PROBES, target);
	GPtrArray **names = names_for(top->request, probe_table[id]), *before = *names;

	if (!parse_names(id, answer, named, error))
		return false;
	*names = named;
	if (!top_set_view(top, probe_table[id]->view, error)) {
		*names = before;
		return false;
	}
	g_ptr_array_ref(named);
	g_ptr_array_unref(before);
	top->names_changed = true;
	return true;
}

static bool set_functions(struct top *top, const char *answer, GError **error)
{
	return set_names(top, TARGET_FUNCTIONS, answer, error);
}

static bool set_tracepoints(struct top *top, const char *answer, GError **error)
{
	return set_names(top, TARGET_TRACEPOINTS, answer, error);
}

static const struct prompt prompts[] = {
	{ '/', "Only rows with: ", set_search },      { 'b', "Rows by: ", set_keys },
	{ 'r', "Sample 1 in: ", set_rate },	      { 'i', "Show the last: ", set_span },
	{ 'f', "Kernel functions: ", set_functions }, { 't', "Tracepoints: ", set_tracepoints },
};

/* The one that @key brings up, or NULL. */
static const struct prompt *prompt_for(gunichar key)
{
	for (size_t i = 0; i < G_N_ELEMENTS(prompts); i++) {
		if ((gunichar)prompts[i].key == key)
			return &prompts[i];
	}
	return NULL;
}

/* Takes @lines. */
static void show_page(struct top *top, const char *title, GStrv lines)
{
	g_free(top->page.title);
	g_strfreev(top->page.lines);
	top->page = (struct page){ g_strdup(title), lines };
}

static void show_help(struct top *top)
{
	g_autofree char *keys = g_strdup_printf("1 to %zu%s, Tab", MIN(view_count, NUMBERED_VIEWS),
						view_count > NUMBERED_VIEWS ? ", 0" : "");
	g_autofree char *text = g_strdup_printf(HELP, keys);

	show_page(top, "Keys", g_strsplit(text, "\n", -1));
}

static void show_warnings(struct top *top)
{
	GPtrArray *lines = g_ptr_array_new();
	struct run run = { 0 };

	top_warnings(top, &run);
	for (size_t i = 0; run.warnings && i < run.warnings->len; i++) {
		g_ptr_array_add(lines, g_strdup(run.warnings->pdata[i]));
		g_ptr_array_add(lines, g_strdup(""));
	}
	g_ptr_array_add(lines, NULL);
	show_page(top, run.warnings ? "Warnings" : "No warnings",
		  (GStrv)g_ptr_array_free(lines, FALSE));
	run_clear(&run);
}

static void open_row(struct top *top)
{
	const struct cell *stack = snapshot_stack(&top->snapshot, top_level(top)->cursor);

	if (stack)
		show_page(top, "The stack, innermost first", stack_labels(stack->id));
	else
		top_open(top);
}

/* How many rows @input moves by, or 0. */
static ssize_t movement(const struct top *top, gunichar input)
{
	ssize_t page = MAX(top->visible_rows, 1);

	switch (input) {
	case INPUT_UP:
	case 'k':
		return -1;
	case INPUT_DOWN:
	case 'j':
		return 1;
	case INPUT_PAGE_UP:
		return -page;
	case INPUT_PAGE_DOWN:
		return page;
	case INPUT_HOME:
	case 'g':
		return -INT32_MAX;
	case INPUT_END:
	case 'G':
		return INT32_MAX;
	default:
		return 0;
	}
}

static void prompt_input(struct top *top, gunichar input)
{
	const struct prompt *prompt = top->prompt;
	g_autoptr(GError) error = NULL;
	GString *answer = top->answer;

	if (input == INPUT_ENTER && !prompt->apply(top, g_strstrip(answer->str), &error))
		top_tell(top, "%s", error->message);
	if (input == INPUT_ENTER || input == INPUT_ESCAPE)
		top->prompt = NULL;
	if (!top->prompt || input == INPUT_CONTROL('U'))
		g_string_truncate(answer, 0);
	else if (input == INPUT_BACKSPACE && answer->len)
		g_string_truncate(answer,
				  g_utf8_prev_char(answer->str + answer->len) - answer->str);
	else if (input < INPUT_UP && g_unichar_isprint(input) && answer->len < MAX_ANSWER)
		g_string_append_unichar(answer, input);
}

static void choose_view(struct top *top, const struct view *view)
{
	g_autoptr(GError) error = NULL;

	if (probe_with_target(view->probes, TARGET_FUNCTIONS) >= 0 && !top->request->functions->len)
		top->prompt = prompt_for('f');
	else if (probe_with_target(view->probes, TARGET_TRACEPOINTS) >= 0 &&
		 !top->request->tracepoints->len)
		top->prompt = prompt_for('t');
	else if (!top_set_view(top, view, &error))
		top_tell(top, "%s", error->message);
}

/* Passes over those that cannot be shown. */
static void next_view(struct top *top, size_t step)
{
	size_t current = top_place(top) - top->places;

	for (size_t i = 1; i < view_count; i++) {
		if (top_set_view(top, views[(current + i * step) % view_count], NULL))
			return;
	}
	top_tell(top, "no other view can apply these filters; start top without them");
}

/* The view that a key chooses, or NULL. */
static const struct view *view_for(struct top *top, gunichar input)
{
	size_t next = top_place(top) - top->places + 1, index = input - '1';

	/* It has no key of its own, by which to get past it. */
	while (next < view_count && top_lacks_processes_for(top, views[next]) &&
	       next > NUMBERED_VIEWS)
		next++;
	if (input == '0')
		index = next > NUMBERED_VIEWS && next < view_count ? next : NUMBERED_VIEWS;
	else if (index >= NUMBERED_VIEWS)
		return NULL;
	return index < view_count ? views[index] : NULL;
}

static void table_input(struct top *top, gunichar input)
{
	switch (input) {
	case INPUT_ENTER:
		open_row(top);
		break;
	case INPUT_ESCAPE:
	case INPUT_BACKSPACE:
		top_back(top);
		break;
	case INPUT_LEFT:
	case '<':
		top_move_sort(top, -1);
		break;
	case INPUT_RIGHT:
	case '>':
		top_move_sort(top, 1);
		break;

	case '\t':
	case INPUT_BACK_TAB:
		next_view(top, input == '\t' ? 1 : view_count - 1);
		break;
	case 'w':
		top->query->wide ^= true;
		top_refresh(top);
		break;
	case 'z':
		history_zero(&top->history);
		top_refresh(top);
		break;
	case 'p':
	case ' ':
		top->paused ^= true;
		break;
	case 's':
		top_save(top);
		break;
	case '?':
	case 'h':
		show_help(top);
		break;
	case '!':
		show_warnings(top);
		break;
	case 'q':
		top->quit = true;
		break;
	default:
		top->prompt = prompt_for(input);
		if (!top->prompt)
			top_tell(top, "that key does nothing; ? lists the keys");
	}
}

void top_input(struct top *top, gunichar input)
{
	ssize_t rows = movement(top, input);

	g_clear_pointer(&top->message, g_free);
	if (top->prompt)
		prompt_input(top, input);
	else if (top->page.title && rows)
		top->page.scroll = MAX((ssize_t)top->page.scroll + rows, 0);
	else if (top->page.title)
		show_page(top, NULL, NULL);
	else if (rows)
		top_move_cursor(top, rows);
	else if (view_for(top, input))
		choose_view(top, view_for(top, input));
	else
		table_input(top, input);
}
