// SPDX-License-Identifier: GPL-2.0
#include "source/lacking.h"

#include "model/names.h"
#include "util/intern.h"

#define MAX_LISTED 5

struct list {
	GString *text;
	size_t count;
};

static void add(struct list *list, const struct frame *frame)
{
	if (++list->count > MAX_LISTED)
		return;
	g_string_append_printf(list->text, "%s%s", list->count > 1 ? ", " : "",
			       string_get(frame->object) ?: "?");
	if (frame->build_id)
		g_string_append_printf(list->text, " (build ID %s)", string_get(frame->build_id));
}

static void warn(struct run *run, struct list *list, const char *cure)
{
	if (list->count > MAX_LISTED)
		g_string_append_printf(list->text, " and %zu more", list->count - MAX_LISTED);
	if (list->count)
		run_warn(run, "functions in %s have no names, and are shown as offsets; %s",
			 list->text->str, cure);
	g_string_free(list->text, TRUE);
}

static bool is_first(struct interner *seen, const struct frame *frame, bool of_remark)
{
	uint32_t key[] = { frame->object, frame->build_id, of_remark };
	bool added;

	intern(seen, key, sizeof(key), &added);
	return added;
}

void warn_of_lacking_names(struct run *run, const GArray *frames, const char *cure)
{
	struct list with_id = { g_string_new(NULL) }, without_id = { g_string_new(NULL) };
	struct interner seen = { 0 };
	size_t remarks = 0;
	bool has_jit = false;

	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = frame_get(g_array_index(frames, uint32_t, i));

		if (frame->remark && is_first(&seen, frame, true) && ++remarks <= MAX_LISTED)
			run_warn(run, "%s lacks some names or lines: %s",
				 string_get(frame->object) ?: "?", string_get(frame->remark));
		if (frame->jit)
			has_jit = true;
		else if ((frame->flags & FRAME_UNNAMED) && is_first(&seen, frame, false))
			add(frame->build_id ? &with_id : &without_id, frame);
	}
	interner_clear(&seen);
	if (remarks > MAX_LISTED)
		run_warn(run, "the debug info of %zu more binaries could not be read either",
			 remarks - MAX_LISTED);
	warn(run, &with_id, cure);
	warn(run, &without_id,
	     "there is no build ID to find a debug file by, so run a build that is not stripped");
	if (has_jit)
		run_warn(
			run,
			"some JIT code has no names, and is shown as addresses; have it write /tmp/perf-PID.map before the watch ends, as node --perf-basic-prof and java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit do");
}
