// SPDX-License-Identifier: GPL-2.0
#include "top/model.h"

#include "model/names.h"
#include "targets/allocators.h"
#include "top/snapshot.h"

struct place *top_place(struct top *top)
{
	size_t i = 0;

	while (views[i] != top->view)
		i++;
	return &top->places[i];
}

struct level *top_level(struct top *top)
{
	return &top_place(top)->levels[top_place(top)->depth];
}

const struct view_column *top_sort_column(struct top *top)
{
	return view_find_column(top->view,
				top_place(top)->sort ?: view_default_sort(top->view, top->query));
}

void top_tell(struct top *top, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_free(top->message);
	top->message = g_strdup_vprintf(format, args);
	va_end(args);
}

static void find_cursor(struct level *level, const struct table *table)
{
	size_t count = table->rows->len;

	/* Rows can look alike, so the one that has the cursor keeps it. */
	if (level->followed && level->cursor < count &&
	    pins_match(level->followed, table, level->cursor))
		return;
	for (size_t row = 0; level->followed && row < count; row++) {
		if (pins_match(level->followed, table, row)) {
			level->cursor = row;
			return;
		}
	}
	level->cursor = MIN(level->cursor, MAX(count, 1) - 1);
}

static bool refresh(struct top *top, GError **error)
{
	struct level *level = top_level(top);
	struct snapshot_request request = { top->view, *top->query, top->span, level->pins,
					    level->search };

	request.query.by = level->by;
	request.query.sort = top_place(top)->sort;
	request.query.interval = 0;
	if (!snapshot_take(&top->snapshot, &top->history, &request, error))
		return false;
	find_cursor(level, top->snapshot.table);
	return true;
}

void top_refresh(struct top *top)
{
	refresh(top, NULL);
}

static bool start_with(struct top *top, const struct view *view, GError **error)
{
	top->view = view;
	top_place(top)->sort = top->query->sort;
	top_level(top)->by = top->query->by;
	if (refresh(top, error))
		return true;
	*top_place(top) = (struct place){ 0 };
	return false;
}

bool top_init(struct top *top, struct query *query, struct watch_request *request,
	      const struct view *view, GError **error)
{
	g_autoptr(GError) first_refusal = NULL;

	*top = (struct top){
		.query = query,
		.request = request,
		.span = query->interval ?: DEFAULT_SPAN,
		.answer = g_string_new(NULL),
		.saved = g_ptr_array_new_with_free_func(g_free),
	};
	history_init(&top->history, HISTORY_EVENTS);
	query->for_people = true;
	if (query->top == TOP_NOT_GIVEN)
		query->top = 0;
	if (top->span > MAX_SPAN)
		return fail_usage(error, "--interval is too long for top; give up to 1h");

	for (size_t i = 0; i < view_count; i++) {
		if ((view && views[i] != view) ||
		    (request->probes && !(request->probes & views[i]->probes)))
			continue;
		if (start_with(top, views[i], first_refusal ? NULL : &first_refusal))
			return true;
	}
	if (!first_refusal)
		return fail_usage(error,
				  "none of the probes in --probe feeds this view; leave it out");
	g_propagate_error(error, g_steal_pointer(&first_refusal));
	return false;
}

static void clear_level(struct level *level)
{
	g_clear_pointer(&level->pins, g_array_unref);
	g_clear_pointer(&level->followed, g_array_unref);
	g_free(level->search);
	*level = (struct level){ 0 };
}

void top_clear(struct top *top)
{
	for (size_t i = 0; i < view_count; i++) {
		for (size_t depth = 0; depth < LEVELS; depth++)
			clear_level(&top->places[i].levels[depth]);
	}
	snapshot_clear(&top->snapshot);
	history_clear(&top->history);
	g_free(top->page.title);
	g_strfreev(top->page.lines);
	g_string_free(top->answer, TRUE);
	g_ptr_array_unref(top->saved);
	g_free(top->message);
}

uint64_t top_wanted_probes(struct top *top)
{
	uint64_t keys = key_set(&top_level(top)->by) | filter_keys(&top->query->filter);
	uint64_t wanted = view_wanted_probes(top->view, keys, top_sort_column(top)->column.name);
	uint64_t probes = top->request->probes;

	probes |= probes & top->view->probes ? (wanted & costly_probes()) | top->view->borrows :
					       wanted;
	return with_needed_probes(probes);
}

uint64_t top_wanted_arguments(struct top *top)
{
	struct query query = *top->query;

	query.by = top_level(top)->by;
	return query_arguments(&query);
}

bool top_needs_new_watch(struct top *top)
{
	/* Being rid of a costly probe alone is not worth the history. */
	return top->names_changed || (top_wanted_arguments(top) & ~top->arguments) ||
	       (top_wanted_probes(top) | (top->probes & costly_probes())) != top->probes;
}

void top_forget(struct top *top)
{
	top->lost_before += run_lost(&top->history.run);
	top->probes = 0;
	top->names_changed = false;
	snapshot_clear(&top->snapshot);
	history_clear(&top->history);
	history_init(&top->history, HISTORY_EVENTS);
	names_forget();
	top_refresh(top);
}

void top_tick(struct top *top, uint64_t probes, const struct run *run, uint64_t now)
{
	top->probes = probes;
	history_tick(&top->history, run, now);
	top_refresh(top);
}

void top_warnings(struct top *top, struct run *run)
{
	const GPtrArray *others = top->history.run.warnings;
	g_autofree char *note = run_note(&top->snapshot.run);

	run->produced = top->snapshot.run.produced;
	run->dropped = top->snapshot.run.dropped;
	run->missed = top->snapshot.run.missed;
	run_warn_of_losses(run);
	if (top->paused && top_needs_new_watch(top))
		run_warn(run, "what this needs was not being watched; p starts afresh with it");
	if (top->history.end)
		filter_warn_of_unmatched(&top->query->filter, run);
	if (top->snapshot.shortened)
		run_warn(run, "too many rows, so they cover less time; use fewer keys, or filters");
	if (probe_with_target(top->probes, TARGET_ALLOCATORS) >= 0)
		run_warn(run,
			 "every allocator call of the chosen processes traps, at " ALLOCATOR_COST);
	for (size_t i = 0; others && i < others->len; i++)
		run_warn(run, "%s", (const char *)others->pdata[i]);
	others = top->snapshot.run.warnings;
	for (size_t i = 0; others && i < others->len; i++)
		run_warn(run, "%s", (const char *)others->pdata[i]);
	if (note && (top->view->probes & top->snapshot.run.waits_only))
		run_warn(run, "%s", note);
}

bool top_lacks_processes_for(const struct top *top, const struct view *view)
{
	return probe_with_target(view->probes | view->borrows, TARGET_ALLOCATORS) >= 0 &&
	       !(top->query->filter.given & TASK_FILTERS);
}

bool top_set_view(struct top *top, const struct view *view, GError **error)
{
	const struct view *before = top->view;

	if (top_lacks_processes_for(top, view))
		return fail_usage(
			error,
			"the malloc probe slows every call, so it needs chosen processes; start top with --pid, --comm or --cgroup");
	if (probe_with_target(view->probes, TARGET_FUNCTIONS) >= 0 && !top->request->functions->len)
		return fail_usage(error, "no function is named; press f");
	if (probe_with_target(view->probes, TARGET_TRACEPOINTS) >= 0 &&
	    !top->request->tracepoints->len)
		return fail_usage(error, "no tracepoint is named; press t");
	top->view = view;
	if (refresh(top, error))
		return true;
	top->view = before;
	return false;
}

bool top_set_keys(struct top *top, const struct key_list *keys, GError **error)
{
	struct level *level = top_level(top);
	struct key_list before = level->by;

	level->by = level->inherited;
	for (size_t i = 0; i < keys->count; i++)
		key_append(&level->by, keys->keys[i]);
	if (!refresh(top, error)) {
		level->by = before;
		return false;
	}
	top_move_cursor(top, -(ssize_t)level->cursor);
	return true;
}

void top_move_cursor(struct top *top, ssize_t rows)
{
	const struct table *table = top->snapshot.table;
	struct level *level = top_level(top);
	ssize_t last = MAX(table->rows->len, 1) - 1;

	level->cursor = CLAMP((ssize_t)level->cursor + rows, 0, last);
	g_clear_pointer(&level->followed, g_array_unref);
	if (level->cursor)
		level->followed = pins_of_row(table, &top->snapshot.by, level->cursor);
}

void top_move_sort(struct top *top, int columns)
{
	const struct view_column *column = top_sort_column(top);
	const struct table *table = top->snapshot.table;

	do {
		if (column == top->view->columns && columns < 0)
			return;
		column += columns;
		if (!column->cell)
			return;
	} while (table_column(table, table_find_column(table, column->column.name))->hidden);
	top_place(top)->sort = column->column.name;
	top_refresh(top);
	top_move_cursor(top, -(ssize_t)top_level(top)->cursor);
}

/*
 * The level below keeps this one's keys and adds to them, since keys decide how
 * events count: a holder, for one, has only its share of each wait.
 */
void top_open(struct top *top)
{
	const struct snapshot *snapshot = &top->snapshot;
	struct level *level = top_level(top), *below = level + 1;
	uint64_t keys = key_set(&snapshot->by);

	if (!snapshot->table->rows->len || (keys & BIT(KEY_STACK)) ||
	    top_place(top)->depth + 1 == LEVELS)
		return;
	below->pins = pins_of_row(snapshot->table, &snapshot->by, level->cursor);
	below->by = below->inherited = snapshot->by;
	key_append(&below->by,
		   (keys & BIT(KEY_CALLER)) || top_place(top)->depth ? KEY_STACK : KEY_CALLER);
	top_place(top)->depth++;
	top_refresh(top);
}

void top_back(struct top *top)
{
	struct level *level = top_level(top);

	if (level->search) {
		g_clear_pointer(&level->search, g_free);
	} else if (top_place(top)->depth) {
		clear_level(level);
		top_place(top)->depth--;
	}
	top_refresh(top);
}
