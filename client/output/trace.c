// SPDX-License-Identifier: GPL-2.0
/*
 * Trace Event JSON. A thread's own track has its time off the CPU, its samples and its wake-ups of
 * others. Slices there must nest, so calls and lock waits, which are timed apart, get other tracks.
 */
#include "output/trace.h"

#include <json.h>

#include "output/format.h"
#include "output/units.h"
#include "util/intern.h"
#include "util/text.h"

struct writer {
	FILE *out;
	size_t count;
	struct interner names; /* that have been written, by pid and tid; tid 0 is the process */
	struct interner ends; /* by tid, of its last slice */
};

/* In nanoseconds. */
struct slice {
	uint32_t pid, tid;
	const char *category, *name;
	double start, end;
};

static json_object *new_text(const char *text)
{
	g_autofree char *valid = text_valid(text ?: "");

	return json_object_new_string(valid);
}

static json_object *new_time(double ns)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	return json_object_new_double_s(ns / 1000,
					g_ascii_formatd(text, sizeof(text), "%.3f", ns / 1000));
}

static json_object *new_event(const struct slice *slice, const char *phase, double time)
{
	json_object *event = json_object_new_object();

	json_object_object_add(event, "ph", new_text(phase));
	json_object_object_add(event, "cat", new_text(slice->category));
	json_object_object_add(event, "name", new_text(slice->name));
	json_object_object_add(event, "pid", json_object_new_int64(slice->pid));
	json_object_object_add(event, "tid", json_object_new_int64(slice->tid));
	json_object_object_add(event, "ts", new_time(time));
	return event;
}

static json_object *with(json_object *object, const char *name, json_object *value)
{
	if (value)
		json_object_object_add(object, name, value);
	return object;
}

/* Writes @value and drops it. */
static void put_value(FILE *out, const char *before, json_object *value)
{
	fprintf(out, "%s%s", before,
		json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(value);
}

static void put(struct writer *writer, json_object *event)
{
	put_value(writer->out, writer->count++ ? ",\n" : "\n", event);
}

static void put_name(struct writer *writer, uint32_t pid, uint32_t tid, uint32_t name)
{
	uint64_t *known = interner_memo(&writer->names, (uint32_t[]){ pid, tid }, 2 * sizeof(pid));
	struct slice about = { pid, tid, "__metadata", tid ? "thread_name" : "process_name" };

	if (!name || *known == name)
		return;
	*known = name;
	put(writer, with(new_event(&about, "M", 0), "args",
			 with(json_object_new_object(), "name", new_text(string_get(name)))));
}

static json_object *new_stack(const struct cell *stack)
{
	json_object *array = stack->known ? json_object_new_array() : NULL;
	size_t count;
	const uint32_t *frames = stack_get(stack->id, &count);

	for (size_t i = 0; array && i < count; i++)
		json_object_array_add(array, new_text(string_get(frame_label(frames[i]))));
	return array;
}

static json_object *new_arguments(const struct cell *cells)
{
	json_object *arguments = json_object_new_object();

	with(arguments, "weight", json_object_new_int64((int64_t)cells[TRACE_WEIGHT].value));
	if (cells[TRACE_LOCK].known)
		with(arguments, "lock", new_text(string_get(cells[TRACE_LOCK].id)));
	return with(arguments, "stack", new_stack(&cells[TRACE_STACK]));
}

static void put_slice(struct writer *writer, const struct slice *slice, json_object *arguments)
{
	put(writer, with(with(new_event(slice, "X", slice->start), "dur",
			      new_time(slice->end - slice->start)),
			 "args", arguments));
}

/* An arrow goes from slice to slice, so the waker gets one of no length. */
static void put_arrow(struct writer *writer, const struct cell *cells, const struct slice *ready)
{
	struct slice wake = { (uint32_t)cells[TRACE_WAKER_PID].value,
			      (uint32_t)cells[TRACE_WAKER_TID].value,
			      "wake",
			      "wake",
			      ready->start,
			      ready->start };
	json_object *id = json_object_new_int64((int64_t)writer->count);

	put_name(writer, wake.pid, wake.tid, cells[TRACE_WAKER].id);
	put_slice(writer, &wake,
		  with(json_object_new_object(), "stack", new_stack(&cells[TRACE_WAKER_STACK])));
	put(writer, with(new_event(&wake, "s", wake.start), "id", json_object_get(id)));
	wake.pid = ready->pid;
	wake.tid = ready->tid;
	put(writer, with(with(new_event(&wake, "f", (ready->start + ready->end) / 2), "id", id),
			 "bp", new_text("e")));
}

static void put_absence(struct writer *writer, const struct cell *cells, struct slice slice)
{
	uint64_t *last_end = interner_memo(&writer->ends, &slice.tid, sizeof(slice.tid));
	bool has_arrow = cells[TRACE_WAKER_TID].known;
	struct slice ready = slice;

	/* Its start is worked out from the cycle counter, and can seem to be before the last one's end. */
	slice.start = MIN(MAX(slice.start, (double)*last_end), slice.end);
	*last_end = (uint64_t)slice.end;
	ready.name = cells[TRACE_THROTTLED].value ? "throttled" : "run queue";
	ready.start = slice.end =
		MAX(slice.start, ready.end - MAX(cells[TRACE_QUEUED].value, 2 * has_arrow));
	if (slice.end > slice.start)
		put_slice(writer, &slice, new_arguments(cells));
	if (ready.end > ready.start)
		put_slice(writer, &ready, new_arguments(cells));
	if (ready.end > ready.start && has_arrow)
		put_arrow(writer, cells, &ready);
}

static void put_call(struct writer *writer, const struct cell *cells, const struct slice *slice)
{
	json_object *id = with(json_object_new_object(), "local",
			       json_object_new_int64((int64_t)writer->count));

	put(writer,
	    with(with(new_event(slice, "b", slice->start), "id2", json_object_get(id)), "args",
		 with(new_arguments(cells), "tid", json_object_new_int64(slice->tid))));
	put(writer, with(new_event(slice, "e", slice->end), "id2", id));
}

static void put_row(struct writer *writer, const struct cell *cells)
{
	struct slice slice = {
		(uint32_t)cells[TRACE_PID].value,
		(uint32_t)cells[TRACE_TID].value,
		string_get(cells[TRACE_CATEGORY].id),
		string_get(cells[TRACE_NAME].id),
		cells[TRACE_END].value - cells[TRACE_DURATION].value,
		cells[TRACE_END].value,
	};

	put_name(writer, slice.pid, 0, cells[TRACE_PROCESS].id);
	put_name(writer, slice.pid, slice.tid, cells[TRACE_THREAD].id);
	if (cells[TRACE_QUEUED].known)
		put_absence(writer, cells, slice);
	else if (cells[TRACE_DURATION].known)
		put_call(writer, cells, &slice);
	else
		put(writer, with(with(new_event(&slice, "i", slice.end), "s", new_text("t")),
				 "args", new_arguments(cells)));
}

static void write_trace(const struct document *document, FILE *out)
{
	g_autofree char *summary = format_run_and_scope(&document->run);
	struct writer writer = { out };

	put_value(out, "{\"displayTimeUnit\":\"ms\",\"otherData\":",
		  with(json_object_new_object(), "samptrace", new_text(summary)));
	fputs(",\"traceEvents\":[", out);
	for (size_t i = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];

		for (size_t row = 0; row < table->rows->len; row++)
			put_row(&writer, table_row(table, row));
	}
	fputs("\n]}\n", out);
	interner_clear(&writer.names);
	interner_clear(&writer.ends);
}

const struct format trace_format = { "trace", false, write_trace, FORM_EVENTS };
