// SPDX-License-Identifier: GPL-2.0
#include "top/input.h"

#include "top/prompts.h"

#define MAX_ANSWER 1024

static const char help[] =
	"1 to 6, Tab     Switch view. One that needs other probes starts afresh.\n"
	"Up, Down, j, k  Select a row. PgUp, PgDn, Home and End go further.\n"
	"Enter           Open the row: its callers, then a caller's stacks.\n"
	"Esc             Drop the filter, or else go back.\n"
	"Left, Right     Sort by another column; also < and >.\n"
	"w               Show every column that has a value, or the usual ones.\n"
	"/               Filter the rows by a part of a name, or by an id.\n"
	"b               Choose what makes a row, as --by does.\n"
	"i               Choose how far back the rows go: 10s, 5m.\n"
	"z               Count from now on.\n"
	"r               Change the rate.\n"
	"f               Name the kernel functions for the funcs view.\n"
	"p, Space        Pause, which takes the probes off; or start afresh.\n"
	"!               Read the warnings.\n"
	"q               Quit, and put the module's settings back.\n"
	"\n"
	"'~' marks an estimate, '±' or '..' a percentage's 95% interval,\n"
	"and '-' what was not measured. An event counts where it ends.";

/* Takes @lines. */
static void show_page(struct top *top, const char *title, GStrv lines)
{
	g_free(top->page.title);
	g_strfreev(top->page.lines);
	top->page = (struct page){ g_strdup(title), lines };
}

static void show_warnings(struct top *top)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
	struct run run = { 0 };

	top_warnings(top, &run);
	for (size_t i = 0; run.warnings && i < run.warnings->len; i++)
		g_strv_builder_add_many(lines, run.warnings->pdata[i], "", NULL);
	show_page(top, run.warnings ? "Warnings" : "No warnings", g_strv_builder_end(lines));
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

	if (view == &funcs_view && !top->options->functions->len)
		top->prompt = prompt_for('f');
	else if (!top_set_view(top, view, &error))
		top_tell(top, "%s", error->message);
}

/* Passes over those that cannot be shown. */
static void next_view(struct top *top, size_t step)
{
	size_t current = top_place(top) - top->places;

	for (size_t i = 1; i < VIEWS; i++) {
		if (top_set_view(top, views[(current + i * step) % VIEWS], NULL))
			return;
	}
	top_tell(top, "no other view can apply these filters; start top without them");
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
	case '1' ... '0' + VIEWS:
		choose_view(top, views[input - '1']);
		break;
	case '\t':
	case INPUT_BACK_TAB:
		next_view(top, input == '\t' ? 1 : VIEWS - 1);
		break;
	case 'w':
		top->options->query.wide ^= true;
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
	case '?':
	case 'h':
		show_page(top, "Keys", g_strsplit(help, "\n", -1));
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
	else
		table_input(top, input);
}
