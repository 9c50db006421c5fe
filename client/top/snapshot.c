// SPDX-License-Identifier: GPL-2.0
#include "top/snapshot.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "analysis/lists.h"
#include "analysis/report.h"
#include "analysis/tabulate.h"
#include "model/names.h"

static uint64_t hash_stack(uint32_t stack)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);
	uint64_t hash = 0;

	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = frame_get(frames[i]);
		const char *function = string_get(frame->function) ?: "";

		hash = XXH3_64bits_withSeed(function, strlen(function), hash + frame->line);
	}
	return hash;
}

static uint64_t number_of(const struct cell *cell, enum unit unit)
{
	return unit == UNIT_STACK ? hash_stack(cell->id) : (uint64_t)cell->value;
}

static void clear_pin(void *pin)
{
	g_free(((struct pin *)pin)->text);
}

static void pin_key(GArray *pins, enum key key, const struct cell *cells)
{
	const struct column *columns = key_kinds[key].columns;
	bool has_tid = false;

	for (size_t i = 0; i < key_column_count(key); i++)
		has_tid |= g_str_has_suffix(columns[i].name, "tid") && cells[i].value;

	for (size_t i = 0; i < key_column_count(key); i++) {
		bool is_text = columns[i].unit == UNIT_TEXT;

		/* A thread that changes its name stays the same row. */
		if (columns[i].hidden || (is_text && has_tid))
			continue;
		g_array_set_size(pins, pins->len + 1);
		g_array_index(pins, struct pin, pins->len - 1) = (struct pin){
			.name = columns[i].name,
			.title = columns[i].title,
			.text = is_text ? g_strdup(string_get(cells[i].id)) : NULL,
			.number = number_of(&cells[i], columns[i].unit),
		};
	}
}

GArray *pins_of_row(const struct table *table, const struct key_list *by, size_t row)
{
	GArray *pins = g_array_new(FALSE, FALSE, sizeof(struct pin));
	const struct cell *cells = table->rows->pdata[row];

	g_array_set_clear_func(pins, clear_pin);
	for (size_t i = 0; i < by->count; i++) {
		pin_key(pins, by->keys[i], cells);
		cells += key_column_count(by->keys[i]);
	}
	return pins;
}

int pin_column(const struct pin *pin, const struct table *table)
{
	int column = table_find_column(table, pin->name);

	/* "comm" is a process's name in one table, and a thread's in another. */
	return column >= 0 && !strcmp(table_column(table, column)->title, pin->title) ? column : -1;
}

bool pins_match(const GArray *pins, const struct table *table, size_t row)
{
	const struct cell *cells = table->rows->pdata[row];

	for (size_t i = 0; i < pins->len; i++) {
		const struct pin *pin = &g_array_index(pins, struct pin, i);
		int column = pin_column(pin, table);
		enum unit unit;

		if (column < 0)
			continue;
		unit = table_column(table, column)->unit;
		if (unit == UNIT_TEXT ? g_strcmp0(pin->text, string_get(cells[column].id)) != 0 :
					pin->number != number_of(&cells[column], unit))
			return false;
	}
	return true;
}

char *pins_describe(const GArray *pins, const struct table *table)
{
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < pins->len; i++) {
		const struct pin *pin = &g_array_index(pins, struct pin, i);
		int column = pin_column(pin, table);

		if (column < 0)
			continue;
		g_string_append_printf(text, "%s%s ", text->len ? ", " : "", pin->title);
		if (table_column(table, column)->unit == UNIT_TEXT)
			g_string_append(text, pin->text ?: "-");
		else
			g_string_append_printf(text, "%" PRIu64, pin->number);
	}
	return g_string_free(text, FALSE);
}

static bool take(void *context, const struct event *event)
{
	struct report *report = context;

	report_take(report, event);
	return interner_size(&report->aggregates[0].parts) <= MAX_PARTS;
}

/* Returns false if there are too many rows. */
static bool fill(struct report *report, const struct history *history, uint64_t span)
{
	history_describe(history, span, &report->source);
	if (!history_replay(history, span, take, report))
		return false;
	for (size_t i = 0; i < history->waiting->len; i++)
		report_take(report, &g_array_index(history->waiting, struct event, i));
	report_end_source(report);
	return true;
}

static bool stack_holds(uint32_t stack, const char *text)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);

	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = frame_get(frames[i]);

		if (strcasestr(string_get(frame->function) ?: "", text) ||
		    strcasestr(string_get(frame->file) ?: "", text))
			return true;
	}
	return false;
}

static bool cell_holds(const struct cell *cell, enum unit unit, const char *text)
{
	char number[24];

	if (unit == UNIT_TEXT)
		return strcasestr(string_get(cell->id), text);
	if (unit == UNIT_STACK)
		return stack_holds(cell->id, text);
	if (unit != UNIT_ID)
		return false;
	g_snprintf(number, sizeof(number), "%.0f", cell->value);
	return !strcmp(number, text);
}

static bool row_holds(const struct table *table, size_t row, const char *text)
{
	const struct cell *cells = table->rows->pdata[row];

	for (size_t i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		if (!column->hidden && cells[i].known && cell_holds(&cells[i], column->unit, text))
			return true;
	}
	return false;
}

static void narrow(struct table *table, const struct snapshot_request *request)
{
	const GArray *pins = request->pins;
	void **rows = table->rows->pdata;
	size_t kept = 0;

	for (size_t i = 0; pins && i < pins->len; i++) {
		int column = pin_column(&g_array_index(pins, struct pin, i), table);

		if (column >= 0)
			table_column(table, column)->hidden = true;
	}
	for (size_t i = 0; i < table->rows->len; i++) {
		void *row = rows[i];

		if ((pins && !pins_match(pins, table, i)) ||
		    (request->search && !row_holds(table, i, request->search)))
			continue;
		rows[i] = rows[kept];
		rows[kept++] = row;
	}
	g_ptr_array_set_size(table->rows, (int)kept);
	table_keep_top(table, request->query.top);
}

static struct table *steal_table(GPtrArray *tables, const char *name)
{
	for (size_t i = 0; i < tables->len; i++) {
		if (!strcmp(((struct table *)tables->pdata[i])->name, name))
			return g_ptr_array_steal_index(tables, i);
	}
	return NULL;
}

static void make_tables(struct snapshot *snapshot, struct report *report)
{
	struct aggregate *aggregate = &report->aggregates[0];
	GPtrArray *tables = report->document.tables;

	tabulate(aggregate, &report->document.run, tables);
	lists_add_tables(aggregate, tables);
	if (aggregate->view->add_tables)
		aggregate->view->add_tables(aggregate, tables);
	snapshot->table = steal_table(tables, aggregate->view->name);
	snapshot->waiting = steal_table(tables, "waiting");
	snapshot->by = aggregate->by;
	run_add(&snapshot->run, &report->document.run);
}

bool snapshot_take(struct snapshot *snapshot, const struct history *history,
		   const struct snapshot_request *request, GError **error)
{
	uint64_t reach = history_reach(history, request->span), span = reach;
	struct query query = request->query;
	struct report report;

	/* The top rows are those that are left after narrowing. */
	query.top = 0;
	query.in_one_table = true;
	for (;; span /= 2) {
		if (!report_init(&report, request->view, 0, &query, error)) {
			report_clear(&report);
			return false;
		}
		if (fill(&report, history, span))
			break;
		report_clear(&report);
	}
	snapshot_clear(snapshot);
	snapshot->shortened = span < reach;
	make_tables(snapshot, &report);
	report_clear(&report);
	narrow(snapshot->table, request);
	return true;
}

void snapshot_clear(struct snapshot *snapshot)
{
	g_clear_pointer(&snapshot->table, table_free);
	g_clear_pointer(&snapshot->waiting, table_free);
	run_clear(&snapshot->run);
}

const struct cell *snapshot_stack(const struct snapshot *snapshot, size_t row)
{
	const struct table *table = snapshot->table;
	int column = table_find_column(table, "stack");

	if (column < 0 || row >= table->rows->len)
		return NULL;
	return (const struct cell *)table->rows->pdata[row] + column;
}

GStrv stack_labels(uint32_t stack)
{
	size_t count;
	const uint32_t *frames = stack_get(stack, &count);
	GStrv labels = g_new0(char *, MAX(count, 1) + 1);

	for (size_t i = 0; i < count; i++)
		labels[i] = g_strdup(string_get(frame_label(frames[i])) ?: "-");
	if (!count)
		labels[0] = g_strdup("(no stack)");
	return labels;
}
