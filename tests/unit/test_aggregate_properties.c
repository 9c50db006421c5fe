// SPDX-License-Identifier: GPL-2.0
/*
 * What holds for any events, in every view and by any keys. The values are small
 * enough for their sums of squares to be exact, so results must match to the bit.
 */
#include "property.h"
#include "recording/table.h"
#include "reporting.h"
#include "test_recording.h"

#define EVENTS 200
#define ROUNDS (8 * view_count)
#define DURATION (12 * SECOND)

struct sample {
	const struct view *view;
	uint64_t keys;
	GString *line;
	struct event events[EVENTS];
};

static uint32_t random_frame(GRand *random)
{
	static const char *const names[] = { "a", "b", "c" };

	return random_below(random, 5) ? frame_named(random_item(random, names)) : 0;
}

static uint32_t random_task(GRand *random)
{
	uint32_t tid = 10 + random_below(random, 6);

	return task_id(&(struct task){ tid & ~1, tid, string_id(tid % 3 ? "x" : "y"),
				       string_id("p"),
				       string_id(random_below(random, 2) ? "/" : "/a") });
}

static uint32_t random_kind(GRand *random, const struct view *view)
{
	/* These make no row, or belong to the event before them. */
	uint64_t others = BIT(EVENT_LOCK_WAITING) | BIT(EVENT_SPACE_END) | BIT(EVENT_LOCK_BLAME) |
			  BIT(EVENT_MALLOC_RESULT) | BIT(EVENT_FREE) | BIT(EVENT_PAGES_GONE) |
			  BIT(EVENT_RESIDENT) | BIT(EVENT_CENSUS) | BIT(EVENT_KFREE);
	uint32_t kind;

	do
		kind = random_below(random, kind_count());
	while (!((view->probes | view->borrows) & event_kinds[kind].probes) ||
	       (others & BIT(kind)) || event_kinds[kind].is_made_up);
	return kind;
}

static struct event random_event(GRand *random, const struct view *view, uint64_t number)
{
	static const uint32_t weights[] = { 1, 2, 16, 128 };
	struct event event = { .kind = random_kind(random, view) };
	uint32_t frames[] = { random_frame(random), random_frame(random) };
	bool is_map = event.kind == EVENT_MAP;
	bool is_block = event.kind == EVENT_MALLOC || event.kind == EVENT_KMALLOC;
	bool is_sampled = event.kind == EVENT_LOCK_SAMPLE || event.kind == EVENT_LOCK_HOLD;

	/* The lock types from rtmutex on have waits alone. */
	event.subtype = random_below(random, is_sampled ? SAMPTRACE_LOCK_RTMUTEX :
							  event_kinds[event.kind].subtypes);
	event.time = random_below(random, DURATION / NS_PER_MS) * NS_PER_MS;
	event.duration = random_bits(random, random_below(random, 15));
	event.weight = event.kind == EVENT_LOCK_WAIT ? 1 : random_item(random, weights);
	if (view == &futexes_view)
		event.subtype = SAMPTRACE_CAUSE_FUTEX;
	if (event.kind == EVENT_ONCPU)
		event.duration *= event.weight;
	event.stack_weight = event.weight;
	/* What is live of blocks that are followed rightly depends on their order. */
	event.flags = is_block ? 0 : random_below(random, 4);
	event.cpu = random_below(random, 4);
	event.error = random_below(random, 3);
	event.task = random_task(random);
	event.other_task = random_task(random);
	event.caller = frames[0];
	event.other_caller = frames[1];
	event.stack = stack_id(frames, random_below(random, 3));
	event.name = frame_get(random_frame(random))->function;
	event.syscall = frame_get(random_frame(random))->function;
	/* Calls that touched one range would rightly depend on their order. */
	event.address = is_map ? number << 32 : random_below(random, 3);
	event.old_address = is_map ? event.address : 0;
	event.old_size = is_map ? random_below(random, 3) * PAGE : 0;
	event.size = is_map || is_block ? random_below(random, 99) * PAGE : 0;
	return event;
}

/* A further holder takes over a part of @wait. */
static struct event blame_for(GRand *random, struct event *wait)
{
	struct event blame = *wait;

	blame.kind = EVENT_LOCK_BLAME;
	blame.duration = wait->size = random_below(random, wait->duration + 1);
	blame.other_task = random_task(random);
	return blame;
}

static void make_sample(struct sample *sample, GRand *random, size_t round)
{
	const struct view *view = views[round % view_count];

	*sample = (struct sample){ view, .line = g_string_new(view->name) };
	g_string_append(sample->line, " --json");
	for (size_t i = random_below(random, 5); i--;) {
		enum key key = KEY_HOST + random_below(random, KEY_ARGUMENT - KEY_HOST);

		while (!(view->keys & BIT(key)))
			key = KEY_HOST + random_below(random, KEY_ARGUMENT - KEY_HOST);
		g_string_append_printf(sample->line, " --by %s", key_kinds[key].name);
		sample->keys |= BIT(key);
	}
	for (size_t i = 0; i < EVENTS; i++) {
		struct event *event = &sample->events[i];

		if (i && event[-1].kind == EVENT_LOCK_WAIT && g_rand_boolean(random))
			*event = blame_for(random, event - 1);
		else
			*event = random_event(random, view, i + 1);
	}
}

static struct run run_of(uint64_t duration)
{
	struct run run = { g_strdup("alpha"), .duration = duration, .cpus = 4 };

	run.sample_stacks = true;
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
		run.probes[id] = (struct run_probe){ 1, 128 };
	return run;
}

/* Reports on the events as @runs runs, each with the next part of them. */
static const struct table *report_on(struct trial *trial, const char *line,
				     const struct event *events, const size_t *ends, size_t runs)
{
	assert_true(trial_init(trial, line, SEVERAL_RUNS, NULL));
	for (size_t run = 0, i = 0; run < runs; run++) {
		trial->report.source = run_of(DURATION / runs);
		for (; i < ends[run]; i++)
			trial_take(trial, events[i]);
		report_end_source(&trial->report);
	}
	report_finish(&trial->report, false);
	return trial_table(trial, trial->argv[0]);
}

static int by_text(gconstpointer a, gconstpointer b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Whatever the order of the rows. Of callers that tie, any may be the top one. */
static char *digest(const struct table *table)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

	assert_true(table->rows->len > 0);
	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cell = table->rows->pdata[row];
		GString *line = g_string_new(NULL);

		for (size_t i = 0; i < table->columns->len; i++, cell++) {
			const char *name = table_column(table, i)->name;

			if (cell->known && !g_str_has_prefix(name, "top_"))
				g_string_append_printf(line, "%s=%u,%a,%a,%a ", name, cell->id,
						       cell->value, cell->low, cell->high);
		}
		g_ptr_array_add(lines, g_string_free(line, FALSE));
	}
	g_ptr_array_sort(lines, by_text);
	g_ptr_array_add(lines, NULL);
	return g_strjoinv("\n", (char **)lines->pdata);
}

static char *digest_of(const struct sample *sample, const size_t *ends, size_t runs)
{
	struct trial trial;
	char *text = digest(report_on(&trial, sample->line->str, sample->events, ends, runs));

	trial_clear(&trial);
	return text;
}

static const size_t in_one[] = { EVENTS };

static void assert_same(const struct sample *sample, char *one, char *other)
{
	if (strcmp(one, other))
		fail_saying("'%s' gave\n%s\nand\n%s", sample->line->str, one, other);
	g_free(one);
	g_free(other);
}

static void for_each_sample(void (*check)(struct sample *sample, GRand *random))
{
	g_autoptr(GRand) random = seeded_random();
	struct sample sample;

	for (size_t round = 0; round < ROUNDS; round++) {
		/* It has only amounts at the end of a run, which do not add up. */
		if (views[round % view_count] == &memory_view)
			continue;
		make_sample(&sample, random, round);
		check(&sample, random);
		g_string_free(sample.line, TRUE);
	}
}

#define PROPERTY(name)                                                  \
	static void check_##name(struct sample *sample, GRand *random); \
	static void name(void **state)                                  \
	{                                                               \
		for_each_sample(check_##name);                          \
	}                                                               \
	static void check_##name(struct sample *sample, GRand *random)

PROPERTY(order_does_not_matter)
{
	char *before = digest_of(sample, in_one, 1);

	for (size_t i = 1; i < EVENTS; i++) {
		struct event *other = &sample->events[random_below(random, i + 1)], held = *other;

		*other = sample->events[i];
		sample->events[i] = held;
	}
	assert_same(sample, before, digest_of(sample, in_one, 1));
}

PROPERTY(splitting_into_runs_does_not_matter)
{
	size_t ends[4], runs = 2 + random_below(random, 3);

	ends[runs - 1] = EVENTS;
	for (size_t run = runs - 1; run--;)
		ends[run] = random_below(random, ends[run + 1] + 1);
	assert_same(sample, digest_of(sample, in_one, 1), digest_of(sample, ends, runs));
}

PROPERTY(merged_recordings_equal_their_concatenation)
{
	static const char *const paths[] = { "one", "two" };
	struct recording_writer *writers[] = { create(paths[0], true), create(paths[1], true) };
	struct trial trial;

	/* A reader raises a run's duration to the time of its latest event. */
	for (struct event *event = sample->events; event < sample->events + EVENTS; event++) {
		event->time /= 2;
		recording_write(random_item(random, writers), event);
	}
	assert_true(trial_init(&trial, sample->line->str, SEVERAL_RUNS, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		struct run run = run_of(DURATION / 2);

		assert_true(recording_finish(writers[i], &run, NULL));
		assert_true(trial_read(&trial, paths[i]));
		run_clear(&run);
	}
	report_finish(&trial.report, false);
	assert_same(sample, digest_of(sample, in_one, 1),
		    digest(trial_table(&trial, sample->view->name)));
	trial_clear(&trial);
}

/* Adds the total of each of the view's metrics, times @sign, to @totals. */
static void add_totals(double *totals, double sign, const struct sample *sample, const char *line,
		       const char *more)
{
	g_autofree char *whole = g_strjoin(" ", line, more, NULL);
	const struct view_metric *metrics = sample->view->metrics;
	struct trial trial;
	const struct table *table = report_on(&trial, whole, sample->events, in_one, 1);

	for (size_t i = 0; metrics[i].column; i++) {
		/* Holders have no acquisitions. */
		if ((sample->keys & HOLDER_KEYS) && !strcmp(metrics[i].column, "acquisitions"))
			continue;
		for (size_t row = 0; row < table->rows->len; row++)
			totals[i] += sign * cell_at(table, row, metrics[i].column).value;
	}
	trial_clear(&trial);
}

/* The reports with each of @parts added must together have the sums of one without keys. */
static void assert_partition(const struct sample *sample, const char *const *parts)
{
	double totals[MAX_SUMS] = { 0 };

	add_totals(totals, 1, sample, sample->view->name, "--by host --json");
	assert_true(totals[1] > 0 || totals[0] > 0);
	for (; *parts; parts++)
		add_totals(totals, -1, sample, sample->line->str, *parts);
	for (size_t i = 0; i < MAX_SUMS; i++) {
		if (totals[i])
			fail_saying("'%s' is off by %g in %s", sample->line->str, totals[i],
				    sample->view->metrics[i].column);
	}
}

PROPERTY(any_keys_give_the_same_sums)
{
	assert_partition(sample, (const char *[]){ "", NULL });
	assert_partition(sample, (const char *[]){ "--interval 5s", NULL });
}

PROPERTY(slices_and_filters_partition_the_sums)
{
	uint32_t ms = 1 + random_below(random, DURATION / NS_PER_MS);
	g_autofree char *before = g_strdup_printf("--to %ums", ms);
	g_autofree char *after = g_strdup_printf("--from %ums", ms);

	assert_partition(sample, (const char *[]){ before, after, NULL });
	assert_partition(sample, (const char *[]){ "--cpu 0-1", "--cpu 2,3 --pid 10",
						   "--cpu 2-3 --tid 12,13,14,15", NULL });
}

/* The others compare the aggregator with itself. */
PROPERTY(the_main_count_is_the_sum_of_the_weights)
{
	double totals[MAX_SUMS] = { 0 }, truth = 0;
	size_t count = 0;

	for (struct event *event = sample->events; event < sample->events + EVENTS; event++) {
		bool acquires = event->kind == EVENT_LOCK_SAMPLE ||
				(event->kind == EVENT_LOCK_WAIT &&
				 event->subtype < SAMPTRACE_LOCK_RTMUTEX &&
				 !(event->flags & SAMPTRACE_LOCK_ABORTED));

		if (event->kind == EVENT_FAULT && (event->flags & SAMPTRACE_FAULT_UNCOUNTED))
			continue;
		if (event->kind == EVENT_ONCPU)
			truth += (double)event->duration;
		else if (sample->view == &wall_view || sample->view == &futexes_view)
			truth += (double)event->duration * event->weight;
		else if (sample->view != &locks_view || (acquires && !(sample->keys & HOLDER_KEYS)))
			truth += event->weight;
	}
	add_totals(totals, 1, sample, sample->line->str, "");
	while (view_find_column(sample->view, sample->view->metrics[count].column)->column.is_level)
		count++;
	assert_exactly(totals[count], truth);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(order_does_not_matter),
		cmocka_unit_test(splitting_into_runs_does_not_matter),
		recording_test(merged_recordings_equal_their_concatenation),
		cmocka_unit_test(any_keys_give_the_same_sums),
		cmocka_unit_test(slices_and_filters_partition_the_sums),
		cmocka_unit_test(the_main_count_is_the_sum_of_the_weights),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
