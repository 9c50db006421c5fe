// SPDX-License-Identifier: GPL-2.0
/* Arguments as keys, filters and sums. */
#include "reporting.h"

#include "model/arguments.h"
#include "recording/run_json.h"

static const struct run_target target = {
	"net:sent",
	SAMPTRACE_PROBE_TRACEPOINT,
	.max_rate = 100,
	.count = 2,
	.arguments = { { "len", 4096, true, true, true },
		       { "why", UINT32_MAX, false, true, true } },
};

static struct event sent(uint32_t weight, int64_t len, const char *why, const char *name)
{
	g_autoptr(GString) list = g_string_new(NULL);
	struct event event = { .kind = EVENT_TRACEPOINT,
			       .name = string_id(target.name),
			       .weight = weight };

	arguments_append(list, "len", ARGUMENT_SIGNED, "");
	arguments_append(list, "why", ARGUMENT_UNSIGNED, why);
	arguments_append(list, "dev.name", name ? ARGUMENT_TEXT : ARGUMENT_UNREADABLE, name ?: "");
	event.numbers[0] = len;
	event.numbers[1] = strlen(why);
	event.arguments = string_id(list->str);
	return event;
}

/* Each event has a weight of its own bit, so that a count says which ones passed. */
static const struct table *report_on(struct trial *trial, const char *options)
{
	g_autofree char *line = g_strconcat("tracepoints ", options, NULL);

	trial_begin(trial, line, 1);
	trial->report.source.probes[target.probe] = (struct run_probe){ 100, 100 };
	run_add_target(&trial->report.source, &target);
	trial_take(trial, sent(1, 1500, "DROP_NO_SOCKET", "eth0"));
	trial_take(trial, sent(2, -5, "DROP_FULL", "len=u0:"));
	trial_take(trial, sent(4, 16, "", NULL));
	trial_take(trial, (struct event){ .kind = EVENT_TRACEPOINT,
					  .name = string_id(target.name),
					  .weight = 8 });
	return trial_finish(trial);
}

static void values_are_keys_under_the_name_that_was_typed(void **state)
{
	struct trial trial;
	const struct table *table = report_on(&trial, "--by 'arg:len, arg:why,arg:dev->name'");

	assert_column(table, "arg:len", "null 16 -5 1500");
	assert_column(table, "arg:why", "null 0 DROP_FULL DROP_NO_SOCKET");
	assert_column(table, "arg:dev->name", "null (unreadable) len=u0: eth0");
	assert_true(cell_at(table, 1, "arg:why").is_number &&
		    !cell_at(table, 2, "arg:why").is_number);
	trial_clear(&trial);
}

static void conditions_choose_events(void **state)
{
	static const struct {
		const char *options;
		int passed;
	} cases[] = {
		{ "--where 'arg:len>16'", 1 },
		{ "--where ' len >= 0x10 '", 5 },
		{ "--where 'arg:len<0'", 2 },
		{ "--where 'arg:len==-5,16'", 6 },
		{ "--where 'arg:len!=16'", 3 },
		{ "--where 'arg:len<=16' --where 'arg:len>0'", 4 },
		{ "--where arg:why=no_socket", 1 },
		{ "--where 'arg:why=DROP_*'", 3 },
		{ "--where arg:why=9", 2 },
		{ "--where 'arg:dev->name=\"eth0\"'", 1 },
		{ "--where 'arg:dev.name=(unreadable)'", 4 },
		{ "--where arg:dev.name=ETH0", 0 },
	};

	for (EACH(each, cases)) {
		struct trial trial;

		assert_exactly(value_at(report_on(&trial, each->options), 0, "events"),
			       each->passed);
		trial_clear(&trial);
	}
}

static void slips_name_their_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "tracepoints --where arg:len", "in quotes" },
		{ "tracepoints --where 'arg:len>4k'", "one whole number" },
		{ "tracepoints --where 'arg:len=>4'", "not one comparison" },
		{ "tracepoints --where 'len>1 && len<9'", "a --where for each" },
		{ "tracepoints --arg len=5", "give that to --where" },
		{ "tracepoints --by arg:", "names no argument" },
		{ "tracepoints --by arg:a..b", "names no argument" },
		{ "tracepoints --sum a,b", "one argument" },
		{ "tracepoints --probe skb:kfree_skb", "like tracepoint:skb:kfree_skb" },
		{ "funcs --probe func:vfs_read@8", "share one rate" },
		{ "locks --by arg:len", "means nothing to the locks view" },
		{ "mmap --sum arg:len", "means nothing to the mmap view" },
	};

	for (EACH(each, cases)) {
		GError *error = NULL;
		struct trial trial;

		assert_false(trial_init(&trial, (*each)[0], ONE_RUN, &error));
		assert_usage_error(&error, (*each)[1]);
		trial_clear(&trial);
	}
}

static void a_sum_allows_for_the_largest_value_that_can_have_been_skipped(void **state)
{
	struct trial trial;
	struct cell sum = cell_at(report_on(&trial, "--sum arg:len"), 0, "sum");

	assert_exactly(sum.value, 1500 - 2 * 5 + 4 * 16);
	assert_between(sum.high, 3 * 4096 * 99, 5 * 4096 * 99);
	assert_null(trial.report.document.run.warnings);
	trial_clear(&trial);

	sum = cell_at(report_on(&trial, "--sum arg:why"), 0, "sum");
	assert_between(sum.high, 3 * 99.0 * UINT32_MAX, 5 * 99.0 * UINT32_MAX);
	assert_contains(trial.report.document.run.warnings->pdata[0], "could hide");
	trial_clear(&trial);
}

static void a_sum_past_53_bits_is_not_called_exact(void **state)
{
	struct run_target exact = target;
	struct trial trial;
	struct cell sum;

	exact.max_rate = 1;
	trial_begin(&trial, "tracepoints --sum arg:len", 1);
	run_add_target(&trial.report.source, &exact);
	trial_take(&trial, sent(1, INT64_MAX, "", ""));
	sum = cell_at(trial_finish(&trial), 0, "sum");
	assert_true(sum.low < 0x1p63 - 1000 && sum.high > sum.value &&
		    sum.high < 1.0001 * sum.value);
	trial_clear(&trial);
}

static void a_damaged_list_has_no_arguments(void **state)
{
	static const char *const lists[] = { "len",
					     "len=",
					     "len=u",
					     "len=u9:short",
					     "len=t-1:",
					     "=u0:",
					     "len=t99999999999999999999999:" };
	struct argument argument;

	for (EACH(each, lists))
		assert_false(event_argument(&(struct event){ .arguments = string_id(*each) }, "len",
					    &argument));
}

static void a_checkpoint_keeps_the_targets_or_refuses_them(void **state)
{
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	struct run run = { 0 }, back = { 0 };
	g_autofree char *json = NULL;
	const struct run_target *found;

	for (size_t i = 0; i < SAMPTRACE_MAX_TRACEPOINTS; i++)
		run_add_target(&run, &target);
	json = run_to_json(&run, NULL);
	assert_null(run_from_json(&back, &(struct run_remarks){ .warnings = warnings }, json,
				  strlen(json)));
	found = run_next_target(&back, NULL, ALL_PROBES, "net:sent");
	assert_int_equal(back.targets->len, SAMPTRACE_MAX_TRACEPOINTS);
	assert_int_equal(found->max_rate, 100);
	assert_int_equal(run_target_argument(found, "why")->bound, UINT32_MAX);
	assert_true(run_target_argument(found, "len")->is_watched &&
		    !run_target_argument(found, "why")->is_watched);

	for (size_t i = 0; i < 1000; i++)
		run_add_target(&run, &target);
	assert_null(run_to_json(&run, NULL));
	run_clear(&run);
	run_clear(&back);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_are_keys_under_the_name_that_was_typed),
		cmocka_unit_test(conditions_choose_events),
		cmocka_unit_test(slips_name_their_cause),
		cmocka_unit_test(a_sum_allows_for_the_largest_value_that_can_have_been_skipped),
		cmocka_unit_test(a_sum_past_53_bits_is_not_called_exact),
		cmocka_unit_test(a_damaged_list_has_no_arguments),
		cmocka_unit_test(a_checkpoint_keeps_the_targets_or_refuses_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
