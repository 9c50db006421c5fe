// SPDX-License-Identifier: GPL-2.0
#include "output/paths.h"

#include "model/names.h"
#include "output/units.h"
#include "util/text.h"

static uint32_t key_frame(const struct column *column, const struct cell *cell)
{
	g_autofree char *number = NULL, *text = NULL;

	if (column->unit == UNIT_TEXT && !cell->is_number)
		return marker_frame_id(string_get(cell->id));
	number = cell->is_number ? g_strdup(string_get(cell->id)) :
				   format_plain(cell->value, column->unit);
	text = g_strconcat(column->name, "=", number, NULL);
	return marker_frame_id(text);
}

void row_path(const struct table *table, const struct cell *cells, GArray *frames)
{
	const uint32_t *stack = NULL;
	size_t depth = 0;
	uint32_t frame;

	g_array_set_size(frames, 0);
	for (size_t i = 0; i < table->columns->len; i++) {
		const struct column *column = table_column(table, i);

		if (!column->is_key || !cells[i].known)
			continue;
		if (column->unit == UNIT_STACK) {
			stack = stack_get(cells[i].id, &depth);
		} else {
			frame = key_frame(column, &cells[i]);
			g_array_append_val(frames, frame);
		}
	}
	while (depth--)
		g_array_append_val(frames, stack[depth]);
	if (!frames->len) {
		frame = marker_frame_id("[unknown]");
		g_array_append_val(frames, frame);
	}
}

char *frame_name(uint32_t frame)
{
	const char *name = string_get(frame_get(frame)->function);

	return text_printable(name && *name ? name : "[unknown]");
}
