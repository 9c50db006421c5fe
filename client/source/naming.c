// SPDX-License-Identifier: GPL-2.0
#include "source/naming.h"

#include "source/backlog.h"
#include "source/lacking.h"
#include "unwind/debug.h"
#include "unwind/stacks.h"
#include "util/intern.h"

#ifndef MAX_BACKLOG
#define MAX_BACKLOG (256 << 20) /* a test sets its own */
#endif
#define MAX_BINARIES 4096
/* Inlined functions make a stack grow, and a recording's may be deep already. */
#define MAX_DEPTH 4096

/* What becomes of a stack. */
struct outcome {
	uint32_t named, named_caller; /* 0 if it passes as it is */
	uint32_t stack, caller; /* the same, as they are delivered */
	bool is_decided;
	bool is_done; /* nothing is left to warn of */
};

struct naming {
	struct naming_plan plan;
	GArray *outcomes; /* by stack */
	GHashTable
		*binaries; /* a build ID's string -> struct user_debug, or NULL if none was found */
	struct interner renamed; /* a frame -> a stack of those that take its place */
	struct interner late; /* JIT code's place -> a frame with its name */
	guint late_count; /* of the run's late frames, those that have been entered there */
	struct backlog backlog;
	bool may_wait, is_waiting, has_overflowed;
	GHashTable *noted; /* a frame -> the list below that it is in */
	GArray *callers, *others; /* frames that are shown, and lack something */
};

static void debug_free(gpointer debug)
{
	if (debug)
		user_debug_clear(debug);
	g_free(debug);
}

struct naming *naming_new(const struct naming_plan *plan)
{
	struct naming *naming = g_new0(struct naming, 1);

	naming->plan = *plan;
	naming->may_wait = plan->use == NAMING_TO_REPORT;
	naming->outcomes = g_array_new(FALSE, TRUE, sizeof(struct outcome));
	naming->binaries = g_hash_table_new_full(NULL, NULL, NULL, debug_free);
	naming->noted = g_hash_table_new(NULL, NULL);
	naming->callers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	naming->others = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	return naming;
}

void naming_free(struct naming *naming)
{
	backlog_drain(&naming->backlog, NULL);
	g_array_unref(naming->outcomes);
	g_hash_table_unref(naming->binaries);
	g_hash_table_unref(naming->noted);
	g_array_unref(naming->callers);
	g_array_unref(naming->others);
	interner_clear(&naming->renamed);
	interner_clear(&naming->late);
	g_free(naming);
}

static const struct user_debug *debug_of(struct naming *naming, uint32_t build_id)
{
	gpointer key = GUINT_TO_POINTER(build_id), debug = NULL;

	if (g_hash_table_lookup_extended(naming->binaries, key, NULL, &debug) ||
	    g_hash_table_size(naming->binaries) == MAX_BINARIES)
		return debug;
	debug = g_new(struct user_debug, 1);
	if (!user_debug_open_by_id(debug, naming->plan.store, string_get(build_id)))
		g_clear_pointer(&debug, g_free);
	g_hash_table_insert(naming->binaries, key, debug);
	return debug;
}

/* Returns a stack, since the address may be in inlined functions. */
static uint32_t name_from_debug_file(const struct user_debug *debug, const struct frame *old)
{
	struct frame frames[USER_MAX_INLINED] = { 0 };
	size_t count = user_debug_find(debug, old->address, frames);
	uint32_t ids[USER_MAX_INLINED];

	for (size_t i = 0; i < count; i++) {
		struct frame *frame = &frames[i];

		frame->object = old->object;
		if (!frame->function) {
			frame->function = old->function;
			frame->flags = old->flags;
		}
		/* A better debug file may yet turn up. */
		if (count == 1 && (!frame->line || frame->remark)) {
			frame->build_id = old->build_id;
			frame->address = old->address;
			if (!frame->remark && !debug->lines)
				frame->remark = old->remark;
		}
		ids[i] = frame_id(frame);
	}
	return stack_id(ids, count);
}

static uint64_t *late_slot(struct naming *naming, const struct frame *frame)
{
	uint64_t place[] = { frame->jit, frame->address };

	return interner_memo(&naming->late, place, sizeof(place));
}

/* The frame with the name that JIT code has been given since, or 0. */
static uint32_t late_name(struct naming *naming, const struct frame *frame)
{
	const GArray *all = naming->plan.run->late_frames;

	for (; all && naming->late_count < all->len; naming->late_count++) {
		const struct frame *late =
			frame_get(g_array_index(all, uint32_t, naming->late_count));

		*late_slot(naming, late) = frame_id(
			&(struct frame){ .function = late->function, .object = late->object });
	}
	return *late_slot(naming, frame);
}

/* A stack of the frames that take the place of @id, or 0 if it stays. */
static uint32_t rename_frame(struct naming *naming, uint32_t id)
{
	const struct frame *frame = frame_get(id);
	const struct user_debug *debug;
	uint64_t *known;

	if (frame->jit) {
		uint32_t late = late_name(naming, frame);

		return stack_id(&late, !!late);
	}
	if (!frame->build_id || !(debug = debug_of(naming, frame->build_id)))
		return 0;
	known = interner_memo(&naming->renamed, &id, sizeof(id));
	if (!*known)
		*known = name_from_debug_file(debug, frame);
	return *known;
}

static uint32_t rename_stack(struct naming *naming, uint32_t stack)
{
	g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	size_t depth;
	const uint32_t *frames = stack_get(stack, &depth);

	for (size_t i = 0; i < depth && named->len <= MAX_DEPTH; i++) {
		size_t count;
		const uint32_t *new = stack_get(rename_frame(naming, frames[i]), &count);

		g_array_append_vals(named, new ?: &frames[i], count ?: 1);
	}
	if (named->len > MAX_DEPTH) {
		g_array_set_size(named, MAX_DEPTH);
		g_array_index(named, uint32_t, MAX_DEPTH - 1) = marker_frame_id("[cut]");
	}
	return stack_id((const uint32_t *)named->data, named->len);
}

static uint32_t plain_frame(const struct naming *naming, uint32_t id)
{
	const struct frame *frame = frame_get(id);

	if (!id || naming->plan.use == NAMING_TO_SAVE)
		return id;
	return frame_id(&(struct frame){ frame->function, frame->object, frame->file, frame->line,
					 frame->flags & ~FRAME_UNNAMED });
}

static uint32_t plain_stack(const struct naming *naming, uint32_t stack)
{
	size_t depth;
	const uint32_t *frames = stack_get(stack, &depth);
	g_autofree uint32_t *plain = g_new(uint32_t, depth);

	for (size_t i = 0; i < depth; i++)
		plain[i] = plain_frame(naming, frames[i]);
	return stack_id(plain, depth);
}

static bool lacks_something(const struct frame *frame)
{
	return (frame->flags & FRAME_UNNAMED) || frame->remark;
}

static bool is_open(const struct frame *frame)
{
	return lacks_something(frame) || frame->build_id || frame->jit;
}

static bool is_jit(const struct frame *frame)
{
	return frame->jit;
}

static bool any_frame(uint32_t stack, bool (*is)(const struct frame *frame))
{
	size_t depth;
	const uint32_t *frames = stack_get(stack, &depth);

	for (size_t i = 0; i < depth; i++)
		if (is(frame_get(frames[i])))
			return true;
	return false;
}

static struct outcome *outcome_of(struct naming *naming, uint32_t stack)
{
	if (stack >= naming->outcomes->len)
		g_array_set_size(naming->outcomes, stack + 1);
	return &g_array_index(naming->outcomes, struct outcome, stack);
}

static void decide(struct naming *naming, uint32_t stack, struct outcome *outcome)
{
	outcome->is_decided = true;
	if (!any_frame(stack, is_open))
		return;
	outcome->named = rename_stack(naming, stack);
	outcome->named_caller = user_caller(outcome->named);
	outcome->stack = plain_stack(naming, outcome->named);
	outcome->caller = plain_frame(naming, outcome->named_caller);
	outcome->is_done = !any_frame(outcome->named, lacks_something);
}

static void note_frame(struct naming *naming, GArray *list, uint32_t id)
{
	gpointer key = GUINT_TO_POINTER(id), before = g_hash_table_lookup(naming->noted, key);

	if (!lacks_something(frame_get(id)) || before == list || before == naming->callers)
		return;
	g_hash_table_insert(naming->noted, key, list);
	g_array_append_val(list, id);
}

/* Nearly every stack starts and ends in a libc without local symbols, which is no news. */
static void note(struct naming *naming, struct outcome *outcome, const struct event *event)
{
	const struct naming_plan *plan = &naming->plan;
	enum shown shown = plan->shown ? plan->shown(plan->sink.context, event) : SHOWN_STACK;
	size_t depth;
	const uint32_t *frames = stack_get(outcome->named, &depth);

	if (shown == SHOWN_NOTHING || !event->weight)
		return;
	outcome->is_done = true;
	note_frame(naming, naming->callers, outcome->named_caller);
	for (size_t i = 0; shown == SHOWN_STACK && i < depth; i++)
		if (!user_is_runtime(frame_get(frames[i])))
			note_frame(naming, naming->others, frames[i]);
}

static struct outcome *decided(struct naming *naming, uint32_t stack)
{
	struct outcome *outcome = outcome_of(naming, stack);

	if (!outcome->is_decided)
		decide(naming, stack, outcome);
	return outcome;
}

static void deliver(void *context, const struct event *event)
{
	struct naming *naming = context;
	const struct event_sink *sink = &naming->plan.sink;
	uint32_t other_stack = event->other_stack ? decided(naming, event->other_stack)->stack : 0;
	struct outcome *outcome = decided(naming, event->stack);
	struct event named;

	if (!outcome->named && !other_stack) {
		sink->take(sink->context, event);
		return;
	}
	named = *event;
	named.other_stack = other_stack ?: event->other_stack;
	named.stack = outcome->stack ?: event->stack;
	if (outcome->named && !(frame_get(event->caller)->flags & FRAME_KERNEL))
		named.caller = outcome->caller;
	if (outcome->named && !outcome->is_done)
		note(naming, outcome, &named);
	sink->take(sink->context, &named);
}

static void stop_waiting(struct naming *naming)
{
	naming->may_wait = naming->is_waiting = false;
	backlog_drain(&naming->backlog, &(struct event_sink){ deliver, naming });
}

/* Once one event waits, all later ones do, since views rely on their order. */
void naming_take(void *context, const struct event *event)
{
	struct naming *naming = context;

	if (naming->may_wait && !naming->is_waiting &&
	    !outcome_of(naming, event->stack)->is_decided)
		naming->is_waiting = any_frame(event->stack, is_jit);
	if (!naming->is_waiting) {
		deliver(naming, event);
		return;
	}
	backlog_add(&naming->backlog, event);
	if (naming->backlog.bytes > MAX_BACKLOG) {
		naming->has_overflowed = true;
		stop_waiting(naming);
	}
}

/* Whether the frame is JIT code whose name came only after it had been delivered. */
static bool was_named_since(struct naming *naming, uint32_t id)
{
	return frame_get(id)->jit && late_name(naming, frame_get(id));
}

void naming_finish(struct naming *naming, struct run *run)
{
	g_autoptr(GArray) lacking = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	bool too_late = false;

	stop_waiting(naming);
	g_array_append_vals(naming->callers, naming->others->data, naming->others->len);
	for (guint i = 0; i < naming->callers->len; i++) {
		uint32_t id = g_array_index(naming->callers, uint32_t, i);

		if (was_named_since(naming, id))
			too_late = true;
		else
			g_array_append_val(lacking, id);
	}
	warn_of_lacking_names(run, lacking, user_store_cure(naming->plan.store));
	user_store_warn(naming->plan.store, run);
	if (too_late && naming->has_overflowed)
		run_warn(
			run,
			"too many events had to wait for a JIT map, so some of their frames are addresses; watch for less time, or give a larger --rate");
	if (g_hash_table_size(naming->binaries) == MAX_BINARIES)
		run_warn(
			run,
			"debug files were looked for only for the first %d binaries; record fewer programs at a time",
			MAX_BINARIES);
}
