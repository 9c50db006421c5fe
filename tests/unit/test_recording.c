// SPDX-License-Identifier: GPL-2.0
/* What is written comes back. */
#include "test_recording.h"

#include "recording/fields.h"
#include "recording/format.h"
#include "recording/table.h"

static uint64_t random_bits(GRand *random, int bits)
{
	uint64_t value = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);

	return bits ? value >> (64 - bits) : 0;
}

static uint32_t random_string(GRand *random)
{
	char text[12] = { 0 };

	for (int i = g_rand_int_range(random, 0, sizeof(text)); i--;)
		text[i] = g_rand_int_range(random, 1, 256);
	return g_rand_int_range(random, 0, 8) ? string_id(text) : 0;
}

static uint32_t random_frame(GRand *random)
{
	return frame_id(&(struct frame){ random_string(random), random_string(random),
					 random_string(random), g_rand_int(random),
					 g_rand_int(random) });
}

static uint32_t random_name(GRand *random, enum field_type type)
{
	uint32_t frames[3];

	switch (type) {
	case FIELD_STRING:
		return random_string(random);
	case FIELD_FRAME:
		return random_frame(random);
	case FIELD_STACK:
		for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
			frames[i] = random_frame(random);
		return stack_id(frames, g_rand_int_range(random, 0, G_N_ELEMENTS(frames) + 1));
	default:
		return task_id(&(struct task){ g_rand_int(random), g_rand_int(random),
					       random_string(random), random_string(random),
					       random_string(random) });
	}
}

/* Each field varies in a number of low bits of its own, so that every width of column occurs. */
static void fill_field(GRand *random, const struct field *field, struct event *events, size_t count)
{
	int bits = g_rand_int_range(random, 0, 8 * field->size + 1);
	uint64_t base = g_rand_boolean(random) ? random_bits(random, 64) : 0;

	for (size_t i = 0; i < count; i++) {
		void *member = (char *)&events[i] + field->offset;
		size_t earlier = g_rand_int_range(random, 0, i + 1);

		if (field->size == sizeof(uint64_t))
			*(uint64_t *)member = base + random_bits(random, bits);
		else if (field->type >= NAME_TYPES)
			*(uint32_t *)member = base + random_bits(random, bits);
		else if (earlier == i || g_rand_int_range(random, 0, 4) == 0)
			*(uint32_t *)member = random_name(random, field->type);
		else
			memcpy(member, (char *)&events[earlier] + field->offset, field->size);
	}
}

static struct event *random_events(GRand *random, size_t count)
{
	struct event *events = g_new0(struct event, count);

	for (size_t i = 0; i < event_layout.count; i++)
		fill_field(random, &event_layout.fields[i], events, count);
	for (size_t i = 0; i < count; i++) {
		events[i].kind = g_rand_int_range(random, 1, EVENT_KINDS);
		/* A kind that is missing from the table would never be recorded. */
		assert_true(event_subtypes[events[i].kind] > 0);
		events[i].subtype = g_rand_int_range(random, 0, event_subtypes[events[i].kind]);
	}
	return events;
}

static void round_trip(uint32_t seed, size_t count, int checkpoint_odds)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autofree struct event *events = random_events(random, count);
	struct recording_writer *writer = create(PATH, true);

	for (size_t i = 0; i < count; i++) {
		if (checkpoint_odds && !g_rand_int_range(random, 0, checkpoint_odds))
			assert_true(recording_checkpoint(writer, &plain_run, NULL));
		recording_write(writer, &events[i]);
	}
	assert_true(recording_finish(writer, &plain_run, NULL));

	assert_whole(PATH, count);
	for (size_t i = 0; i < count; i++) {
		if (memcmp(got_event(i), &events[i], sizeof(*events)))
			fail_msg("seed %u: event %zu differs", seed, i);
	}
}

static void random_events_come_back(void **state)
{
	for (uint32_t seed = 0; seed < 100; seed++)
		round_trip(seed, seed * 4, 50);
}

static void full_chunks_come_back(void **state)
{
	round_trip(1, TABLE_WRITE_ROWS, 0);
	round_trip(2, 2 * TABLE_WRITE_ROWS + 1, 0);
	round_trip(3, 3 * TABLE_WRITE_ROWS, TABLE_WRITE_ROWS);
}

/* @members is a row with its padding 0 and all else 0xff. */
static void assert_covers(const struct layout *layout, const void *members)
{
	g_autofree char *covered = g_malloc0(layout->row_size);

	for (size_t i = 0; i < layout->count; i++) {
		const struct field *field = &layout->fields[i];

		assert_true(field->number > (i ? field[-1].number : 0));
		assert_true(field->size == 4 || (field->size == 8 && field->type >= NAME_TYPES));
		memset(covered + field->offset, 0xff, field->size);
	}
	assert_memory_equal(covered, members, layout->row_size);
}

static void every_member_has_a_field(void **state)
{
	struct event event;
	struct frame frame;
	struct task task;

	memset(&event, 0xff, sizeof(event));
	memset(&frame, 0xff, sizeof(frame));
	memset(&task, 0xff, sizeof(task));
	assert_covers(&frame_layout, &frame);
	assert_covers(&task_layout, &task);
#if defined(__GNUC__) && __GNUC__ >= 11
	__builtin_clear_padding(&event);
	assert_covers(&event_layout, &event);
#else
	skip();
#endif
}

static void the_last_checkpoint_gives_the_run(void **state)
{
	struct recording_writer *writer = create(PATH, false);
	char every_byte[256] = { 0 };
	struct run early = { .host = "early", .scope = "gone", .probes[0] = { 1, 1 } };
	struct run run = {
		.host = every_byte,
		.kernel = "",
		.release = "0.1",
		.started = INT64_MIN,
		.duration = UINT64_MAX,
		.cpus = UINT32_MAX,
		.records = 1ull << 63,
		.dropped = 2,
		.missed = 3,
		.sample_stacks = true,
		.probes[SAMPTRACE_PROBES - 1] = { 4, 5 },
	};

	for (int i = 0; i < 255; i++)
		every_byte[i] = i + 1;
	run_warn(&early, "withdrawn");
	run_warn(&run, "100%%s \xff");
	assert_true(recording_checkpoint(writer, &early, NULL));
	assert_true(recording_finish(writer, &run, NULL));
	g_ptr_array_unref(early.warnings);
	g_ptr_array_unref(run.warnings);

	assert_true(read_path(PATH));
	assert_string_equal(got.run.host, every_byte);
	assert_string_equal(got.run.kernel, "");
	assert_string_equal(got.run.release, "0.1");
	assert_null(got.run.scope);
	assert_int_equal(got.run.started, INT64_MIN);
	assert_int_equal(got.run.duration, UINT64_MAX);
	assert_int_equal(got.run.cpus, UINT32_MAX);
	assert_int_equal(got.run.records, 1ull << 63);
	assert_int_equal(got.run.dropped, 2);
	assert_int_equal(got.run.missed, 3);
	assert_true(got.run.sample_stacks);
	assert_memory_equal(got.run.probes, run.probes, sizeof(run.probes));
	assert_one_warning("100%s \xff");
}

/* Control characters take the most room in JSON. */
static void an_oversized_run_is_clipped(void **state)
{
	g_autofree char *text = g_strnfill(MAX_RUN_SIZE, '\1');

	for (int length = 0; length <= 3000; length += 3000) {
		struct run run = { .host = text, .kernel = text, .release = text, .scope = text };

		for (int i = 0; i < 2 * MAX_RUN_WARNINGS; i++)
			run_warn(&run, "%d%.*s", i, length, text);
		assert_true(recording_finish(create(PATH, true), &run, NULL));
		g_ptr_array_unref(run.warnings);

		assert_true(read_path(PATH));
		assert_true(g_str_has_suffix(got.run.scope, "\1..."));
		assert_contains(got.run.warnings->pdata[got.run.warnings->len - 1],
				"further warnings");
	}
}

static void long_strings_and_stacks_are_clipped(void **state)
{
	struct recording_writer *writer = create(PATH, false);
	g_autofree char *text = g_strnfill(MAX_STRING_LENGTH + 1, 'x');
	uint32_t frames[MAX_STACK_DEPTH + 1];
	size_t depth;

	for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
		frames[i] = frame_id(&(struct frame){ .line = i });
	for (int excess = 0; excess <= 1; excess++)
		recording_write(writer,
				&(struct event){
					.kind = EVENT_LOCK_WAIT,
					.name = string_id_len(text, MAX_STRING_LENGTH + excess),
					.stack = stack_id(frames, MAX_STACK_DEPTH + excess),
				});
	assert_true(recording_finish(writer, &plain_run, NULL));

	assert_whole(PATH, 2);
	assert_string_equal(string_get(got_event(0)->name), text + 1);
	assert_int_equal(got_event(0)->stack, stack_id(frames, MAX_STACK_DEPTH));
	assert_true(g_str_has_suffix(string_get(got_event(1)->name), "x..."));
	frames[MAX_STACK_DEPTH - 1] = marker_frame_id("[cut]");
	assert_memory_equal(stack_get(got_event(1)->stack, &depth), frames,
			    MAX_STACK_DEPTH * sizeof(*frames));
	assert_int_equal(depth, MAX_STACK_DEPTH);
}

static void unknown_events_are_not_written(void **state)
{
	struct recording_writer *writer = create(PATH, false);

	recording_write(writer, &(struct event){ .kind = 0 });
	recording_write(writer, &(struct event){ .kind = EVENT_KINDS });
	recording_write(writer,
			&(struct event){ .kind = EVENT_MAP, .subtype = SAMPTRACE_MAP_CALLS });
	assert_true(finish_with_samples(writer, 1));

	assert_true(read_path(PATH));
	assert_int_equal(got.events->len, 1);
	assert_one_warning("did not know (3)");
}

static void the_writer_stops_at_the_limit_on_names(void **state)
{
	const unsigned int room = MAX_NAME_BYTES / (MAX_STRING_LENGTH + 1);
	struct recording_writer *writer = create(PATH, false);
	g_autofree char *text = g_strnfill(MAX_STRING_LENGTH, 'x');
	GError *error = NULL;

	for (unsigned int i = 0; i <= room; i++) {
		if (i == room)
			assert_true(recording_checkpoint(writer, &plain_run, NULL));
		text[sprintf(text, "%u", i)] = 'x';
		recording_write(writer, &(struct event){ .kind = EVENT_LOCK_WAIT,
							 .name = string_id(text) });
	}
	assert_false(recording_finish(writer, &plain_run, &error));
	assert_error(&error, "as a recording can hold");

	assert_true(read_path(PATH));
	assert_int_equal(got.events->len, room);
	assert_one_warning("cut short");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		recording_test(random_events_come_back),
		recording_test(full_chunks_come_back),
		recording_test(every_member_has_a_field),
		recording_test(the_last_checkpoint_gives_the_run),
		recording_test(an_oversized_run_is_clipped),
		recording_test(long_strings_and_stacks_are_clipped),
		recording_test(unknown_events_are_not_written),
		recording_test(the_writer_stops_at_the_limit_on_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
