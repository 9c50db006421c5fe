// SPDX-License-Identifier: GPL-2.0
/* The formats under the sanitizers. tests/host gives them to the programs that read them. */
#include <zlib.h>

#include "cmd/viewing.h"
#include "documents.h"

#define PRINTABLE "\\x0a\\x1b[2J\\xe6\\x9c"

/* As report runs it, on a wait in each of @waits milliseconds. */
static char *shaped(const char *line, size_t waits, size_t *size)
{
	struct companions companions = { 0 };
	struct trial trial;
	char *text = NULL;
	FILE *out = open_memstream(&text, size);

	assert_true(trial_init(&trial, line, ONE_RUN, NULL));
	report_clear(&trial.report);
	shape_query(&trial.options);
	assert_true(report_init(&trial.report, &locks_view, 0, &trial.options.query, NULL));
	assert_true(companions_init(&companions, &trial.report, &locks_view, 0,
				    trial.options.format, NULL));
	trial_describe(&trial, AWKWARD, waits * NS_PER_MS, 1);
	for (size_t i = 0; i < waits; i++)
		trial_take(&trial, WAIT(AWKWARD, .time = i * NS_PER_MS, .duration = 1000,
					.stack_weight = 1, .caller = frame_named("</script>")));
	report_end_source(&trial.report);
	report_finish(&trial.report, false);
	trial.options.format->write(&trial.report.document, out);
	assert_int_equal(fclose(out), 0);
	companions_clear(&companions);
	trial_clear(&trial);
	return text;
}

static void csv_guards_every_kind_of_formula(void **state)
{
	static const char *const cases[][2] = {
		{ "+1", "\"'+1\"" },
		{ "-x", "\"'-x\"" },
		{ "@x", "\"'@x\"" },
		{ "  =x", "\"'  =x\"" },
		{ "＝x", "\"'＝x\"" },
		{ "\t=x", "\\x09=x" },
		{ "'x", "\"''x\"" },
		{ "3/4", "\"'3/4\"" },
		{ "7z", "7z" },
		{ "a=b", "a=b" },
		{ "a;\"=x", "\"a\\x3b\"\"=x\"" },
	};

	for (EACH(each, cases)) {
		g_autofree char *wanted = g_strdup_printf("\nthings,%s,1280,613,2349,", (*each)[1]);
		struct table *table = small_table();
		g_autofree char *text = NULL;

		((struct cell *)table->rows->pdata[0])->id = string_id((*each)[0]);
		text = written_table(&csv_format, table);
		assert_contains(text, wanted);
		assert_contains(text, ",2000000000,3,\nthings,b,,,,,137438953472,,,\n");
	}
}

static void folded_falls_back_on_the_caller(void **state)
{
	size_t size;

	assert_makes(shaped("locks --format folded", 3, &size),
		     "locks wait_total_ns;\"a\\" PRINTABLE ";spinlock;</script> 3000\n");
}

static void pprof_is_whole_gzip(void **state)
{
	size_t size;
	g_autofree char *packed = shaped("locks --format pprof", 3, &size);
	unsigned char plain[4096];
	z_stream stream = { .next_in = (void *)packed,
			    .avail_in = size,
			    .next_out = plain,
			    .avail_out = sizeof(plain) };

	assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	assert_non_null(memmem(plain, stream.total_out, PRINTABLE, strlen(PRINTABLE)));
	inflateEnd(&stream);
}

static void prometheus_has_kinds_and_leaders(void **state)
{
	size_t size;
	g_autofree char *text = shaped("locks --format prometheus", 3, &size);

	assert_contains(text,
			"\nsamptrace_locks_wait_seconds_total{type=\"spinlock\"} 0.000003000\n");
	assert_contains(text, "\nsamptrace_top_locks_contended_total{lock=\"\\\"a\\\\x5c\\\\x0a");
}

/* The steps grow five times while the events come in. */
static void a_page_folds_its_timeline_into_equal_steps(void **state)
{
	size_t size;
	g_autofree char *text = shaped("locks --format html", 30000, &size);
	g_auto(GStrv) steps = g_strsplit(text, "[\"500 us\",500000]", -1);
	g_auto(GStrv) scripts = g_strsplit(text, "</script", -1);

	assert_contains(text, "\"interval\":500000000,");
	/* Each has it as the total wait and as the time spent spinning. */
	assert_int_equal(g_strv_length(steps) - 1, 2 * 58);
	assert_int_equal(g_strv_length(scripts) - 1, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(csv_guards_every_kind_of_formula),
		cmocka_unit_test(folded_falls_back_on_the_caller),
		cmocka_unit_test(pprof_is_whole_gzip),
		cmocka_unit_test(prometheus_has_kinds_and_leaders),
		cmocka_unit_test(a_page_folds_its_timeline_into_equal_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
