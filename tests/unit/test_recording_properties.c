// SPDX-License-Identifier: GPL-2.0
/* Whatever is written comes back, and damage never turns it into something else. */
#include "test_recording.h"

#include "property.h"
#include "recording/table.h"
#include "recording/format.h"
#include "recording/run_json.h"
#include "recording/table.h"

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

	/* Half of the values then lie on each side of a power of two, or of 0. */
	if (!random_below(random, 3))
		base = (2ULL << random_below(random, 64)) - (bits ? 1ULL << (bits - 1) : 0);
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
		do
			events[i].kind = g_rand_int_range(random, 1, kind_count());
		while (event_kinds[events[i].kind].is_made_up);
		/* A kind that is missing from the table would never be recorded. */
		assert_true(event_kinds[events[i].kind].subtypes > 0);
		events[i].subtype =
			g_rand_int_range(random, 0, event_kinds[events[i].kind].subtypes);
	}
	return events;
}

static void write_events(GRand *random, const struct event *events, size_t count,
			 int checkpoint_odds)
{
	struct recording_writer *writer = create(PATH, true);

	for (size_t i = 0; i < count; i++) {
		if (checkpoint_odds && !random_below(random, checkpoint_odds))
			assert_true(recording_checkpoint(writer, &plain_run, NULL));
		recording_write(writer, &events[i]);
	}
	assert_true(recording_finish(writer, &plain_run, NULL));
}

static void assert_got_start_of(const struct event *events, size_t count)
{
	assert_in_range(got.events->len, 0, count);
	for (size_t i = 0; i < got.events->len; i++) {
		if (memcmp(got_event(i), &events[i], sizeof(*events)))
			fail_saying("event %zu of %zu differs", i, count);
	}
}

static void round_trip(GRand *random, size_t count, int checkpoint_odds)
{
	g_autofree struct event *events = random_events(random, count);

	write_events(random, events, count, checkpoint_odds);
	assert_whole(PATH, count);
	assert_got_start_of(events, count);
}

static void random_events_come_back(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	for (size_t count = 0; count < 400; count += 4)
		round_trip(random, count, 50);
}

static void full_chunks_come_back(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	round_trip(random, TABLE_WRITE_ROWS, 0);
	round_trip(random, 2 * TABLE_WRITE_ROWS + 1, 0);
	round_trip(random, 3 * TABLE_WRITE_ROWS, TABLE_WRITE_ROWS);
}

/* Overwrites, drops, repeats or zeroes a stretch, as disks and transfers do. */
static void damage(GRand *random, GString *file)
{
	size_t at = random_below(random, file->len);
	size_t length = 1 + random_bits(random, random_below(random, 13)) % (file->len - at);

	switch (random_below(random, 5)) {
	case 0:
		while (length--)
			file->str[at++] = g_rand_int(random);
		break;
	case 1:
		g_string_erase(file, at, length);
		break;
	case 2:
		g_string_insert_len(file, at, file->str + at, length);
		break;
	case 3:
		memset(file->str + at, 0, length);
		break;
	default:
		g_string_truncate(file, at);
	}
}

static void damage_gives_no_wrong_event_and_is_never_silent(void **state)
{
	g_autoptr(GRand) random = seeded_random();
	const size_t count = 40;
	g_autofree struct event *events = random_events(random, count);
	g_autoptr(GByteArray) whole = NULL;

	write_events(random, events, count, 10);
	whole = get_file(PATH);
	for (int round = 0; round < 1000; round++) {
		g_autoptr(GString) file = g_string_new_len((const char *)whole->data, whole->len);
		bool is_intact;

		damage(random, file);
		is_intact = file->len == whole->len && !memcmp(file->str, whole->data, file->len);
		if (!read_bytes(file->str, file->len))
			assert_error(&got.error, "'bytes' ");
		else if (!is_intact)
			assert_one_warning("was cut short");
		assert_got_start_of(events, count);
	}
}

static char *random_text(GRand *random)
{
	return g_strdup(string_get(random_string(random)));
}

static uint64_t random_count(GRand *random)
{
	return random_below(random, 8) ? random_bits(random, random_below(random, 65)) : UINT64_MAX;
}

static void random_runs_come_back(void **state)
{
	g_autoptr(GRand) random = seeded_random();
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	const size_t start = offsetof(struct run, started), end = offsetof(struct run, warnings);

	for (int round = 0; round < 500; round++) {
		g_autofree char *json = NULL, *warning = random_text(random);
		static struct run run; /* so that its padding is 0 */

		run.host = random_text(random);
		run.scope = random_text(random);
		run.started = (int64_t)random_count(random);
		run.duration = random_count(random);
		run.cpus = random_count(random);
		run.page_size = (uint32_t)random_count(random) ?: 1;
		run.waits_only = random_count(random);
		run.produced = random_count(random);
		run.records = random_count(random);
		run.dropped = random_count(random);
		run.missed = random_count(random);
		run.sample_stacks = g_rand_boolean(random);
		random_item(random, run.probes).max_rate = random_count(random);
		random_item(random, run.probes).min_rate = random_count(random);
		json = run_to_json(&run, warning);

		/* It is read over the run of the round before, of which nothing may stay. */
		assert_null(run_from_json(&got.run, &(struct run_remarks){ warnings }, json,
					  strlen(json)));
		assert_memory_equal((char *)&got.run + start, (char *)&run + start, end - start);
		assert_int_equal(g_strcmp0(got.run.host, run.host), 0);
		assert_int_equal(g_strcmp0(got.run.scope, run.scope), 0);
		assert_int_equal(g_strcmp0(warnings->len ? warnings->pdata[0] : NULL, warning), 0);
		run_clear(&run);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		recording_test(random_events_come_back),
		recording_test(full_chunks_come_back),
		recording_test(damage_gives_no_wrong_event_and_is_never_silent),
		recording_test(random_runs_come_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
