// SPDX-License-Identifier: GPL-2.0
/* Seeded simulations. DIFF_TRIALS=N runs N of each, and prints how many were flagged. */
#include "unit.h"

#include <math.h>
#include <stdlib.h>

#include "diff/diff.h"
#include "diff/significance.h"
#include "model/names.h"
#include "kinds.h"

#define TRIALS 200

struct scenario {
	const char *name;
	const struct view *view;
	unsigned int sites;
	double calls; /* at the first site; the nth has 1/n of that */
	uint32_t rates[SIDES];
	unsigned int runs[SIDES];
	double tail; /* the spread of the logarithms of sizes and times */
	double drift; /* likewise, of a site's load from run to run */
	double slowness; /* a run's latencies are up to this much longer */
	double stretch; /* the new side runs this much longer, at the same load */
	bool tripled; /* the second site, on the new side */
};

static GRand *dice;

static double uniform(void)
{
	return 1 - g_rand_double(dice);
}

static double lognormal(double spread)
{
	return exp(spread * sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform()));
}

static unsigned int poisson(double mean)
{
	unsigned int count = 0;

	while ((mean += log(uniform())) > 0)
		count++;
	return count;
}

static uint32_t site_frame(unsigned int site)
{
	g_autofree char *name = g_strdup_printf("site%u", site);

	return frame_id(&(struct frame){ .function = string_id(name) });
}

/* By size, as the module does it. */
static void map(struct report *report, struct event event, uint32_t rate, double tail)
{
	event.kind = EVENT_MAP;
	event.old_size = 4096 * (uint64_t)ceil(lognormal(tail));
	event.weight = CLAMP(SAMPTRACE_LARGE_BYTES / event.old_size, 1, rate);
	if (!g_rand_int_range(dice, 0, (int)event.weight))
		report_take(report, &event);
}

/* One in four waits. Every wait is seen, but only long ones always have a stack. */
static void lock(struct report *report, struct event event, uint32_t rate)
{
	bool waits = !g_rand_int_range(dice, 0, 4), taken = !g_rand_int_range(dice, 0, (int)rate);

	event.kind = waits ? EVENT_LOCK_WAIT : EVENT_LOCK_SAMPLE;
	event.weight = waits ? 1 : rate;
	event.stack_weight = waits && event.duration > 100000 ? 1 : taken ? rate : 0;
	if (waits || taken)
		report_take(report, &event);
}

static void record(struct diff *diff, const struct scenario *scenario, enum side side)
{
	double length = 1 + (side == NEW ? scenario->stretch : 0);
	double latency = 5000 * (1 + scenario->slowness * uniform());
	uint32_t rate = scenario->rates[side];
	struct run *run = &diff->report.source;

	assert_true(diff_begin(diff, NULL));
	*run = (struct run){ .duration = length * 1e9, .cpus = 1, .sample_stacks = true };
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++)
		run->probes[id] = (struct run_probe){ rate, rate };
	for (unsigned int site = 1; site <= scenario->sites; site++) {
		double load = lognormal(scenario->drift) *
			      (scenario->tripled && side && site == 2 ? 3 : 1);
		struct event event = { .caller = site_frame(site) };

		event.stack = stack_id(&event.caller, 1);
		for (unsigned int n = poisson(scenario->calls * load * length / site); n; n--) {
			event.duration = latency * lognormal(scenario->tail);
			if (scenario->view == &mmap_view)
				map(&diff->report, event, rate, scenario->tail);
			else
				lock(&diff->report, event, rate);
		}
	}
	report_end_source(&diff->report);
	assert_true(diff_end(diff, side, "simulated", NULL));
}

/* The sizes are unmapped ones, which spares the work of following live mappings. */
static void simulate(struct diff *diff, const struct scenario *scenario, enum key key)
{
	static char *metrics[] = { "calls", "unmapped_bytes", "time_total_ns", NULL };
	static struct query query;
	struct diff_request request = { scenario->view, &query,
					scenario->view == &mmap_view ? metrics : NULL };

	query = (struct query){ .by = { { key }, 1 } };
	assert_true(diff_init(diff, &request, NULL));
	for (enum side side = OLD; side < SIDES; side++) {
		for (unsigned int i = 0; i < MAX(scenario->runs[side], 1); i++)
			record(diff, scenario, side);
	}
	assert_true(diff_compare(diff, NULL));
	assert_true(diff->tests > 0);
}

/* An unsure time counts where nothing but chance is at work, to test it without its leeway. */
static bool flags_anything(const struct diff *diff, bool unsure_too)
{
	for (size_t i = 0; i < diff->views->metric_count; i++) {
		const struct diff_metric *metric = &diff->views->metrics[i];

		for (size_t j = 0; j < metric->changes->len; j++) {
			if (change_at(metric, j)->significant ||
			    (unsure_too && change_at(metric, j)->unsure))
				return true;
		}
	}
	return false;
}

static void no_change_is_rarely_flagged(void **state)
{
	static const struct scenario scenarios[] = {
		{ "rate 1, many small rows", &mmap_view, 40, 60, { 1, 1 }, .tail = 1 },
		{ "rate 1, one large row", &mmap_view, 1, 300, { 1, 1 }, .tail = 0.3 },
		{ "10 against 100", &mmap_view, 10, 600, { 10, 100 }, .slowness = 0.6 },
		{ "1 against 1000, heavy tails", &mmap_view, 10, 300, { 1, 1000 }, .tail = 2.5 },
		{ "1000 against 10, 3 times as long",
		  &mmap_view,
		  10,
		  300,
		  { 1000, 10 },
		  .tail = 2,
		  .stretch = 2 },
		{ "locks, 1 against 1000", &locks_view, 10, 300, { 1, 1000 }, .tail = 2 },
		{ "3 drifting runs a side", &mmap_view, 3, 150, { 1, 1 }, { 3, 3 }, .drift = 0.3 },
		{ "4 drifting runs against 1",
		  &mmap_view,
		  3,
		  150,
		  { 1, 1 },
		  { 4, 1 },
		  .drift = 0.3 },
	};
	const char *asked = getenv("DIFF_TRIALS");
	int trials = asked ? atoi(asked) : TRIALS, in_all = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++) {
		const struct scenario *scenario = &scenarios[i];
		int flagged = 0;

		g_rand_set_seed(dice, i);
		for (int trial = 0; trial < trials; trial++) {
			struct diff diff;

			simulate(&diff, scenario, trial % 2 ? KEY_STACK : KEY_CALLER);
			flagged += flags_anything(&diff, !scenario->drift && !scenario->slowness);
			diff_clear(&diff);
		}
		if (asked)
			print_message("%s: %d of %d\n", scenario->name, flagged, trials);
		assert_true(flagged < FAMILY_LEVEL * trials);
		in_all += flagged;
	}
	/* Otherwise the scenarios are too tame to tell. */
	assert_true(in_all > 0);
}

static void assert_second_site_alone_tripled(const struct scenario *scenario)
{
	const struct change *top;
	struct diff diff;

	simulate(&diff, scenario, KEY_CALLER);
	top = change_at(diff.views->metrics, 0);
	assert_true(top->significant);
	assert_string_equal(string_get(change_key(diff.views, top)[0]), "site2");
	assert_float_equal(top->amounts[NEW] / top->amounts[OLD], 3, 0.6);
	for (size_t i = 0; i < diff.views->metric_count; i++) {
		for (size_t j = 0; j < diff.views->metrics[i].changes->len; j++) {
			const struct change *change = change_at(&diff.views->metrics[i], j);

			assert_true(!change->significant || change->first_part == top->first_part);
		}
	}
	diff_clear(&diff);
}

static void a_tripled_site_alone_is_flagged(void **state)
{
	g_rand_set_seed(dice, 1);
	for (int i = 0; i < 3; i++)
		assert_second_site_alone_tripled(&(struct scenario){
			"", &mmap_view, 8, 20000, { 10, 100 }, .slowness = 0.6, .tripled = true });
	assert_second_site_alone_tripled(&(struct scenario){
		"", &mmap_view, 8, 2000, { 4, 4 }, { 5, 5 }, .drift = 0.1, .tripled = true });
}

static double p_of_counts(unsigned int old, uint32_t old_rate, unsigned int new, uint32_t new_rate)
{
	struct evidence sides[SIDES] = {
		{ .exposure = { 1 }, old_rate, old_rate },
		{ .exposure = { 1 }, new_rate, new_rate },
	};

	while (old--)
		sum_add(&sides[OLD].sum, old_rate, 1);
	while (new --)
		sum_add(&sides[NEW].sum, new_rate, 1);
	return p_sampling(sides, &(struct test_plan){ .is_count = true, .leeway = 1 });
}

static void assert_near(double value, double wanted, double tolerance)
{
	assert_float_equal(value / wanted, 1, tolerance);
}

static void counts_agree_with_the_binomial_test(void **state)
{
	assert_near(p_of_counts(0, 1, 20, 1), 2 * pow(0.5, 20), 0.1);
	assert_near(p_of_counts(9, 128, 1, 128), 2 * 11 / 1024.0, 0.1);
	assert_near(p_of_counts(5000, 1, 0, 1000), 2 * pow(1000 / 1001.0, 5000), 0.1);
	assert_near(p_of_counts(0, 1, 3, 1000), 2 * pow(1 / 1001.0, 3), 0.1);
	assert_true(p_of_counts(1000, 1, 1003, 1) > 0.9);
	assert_true(p_of_counts(7, 10, 7, 10) > 0.99);
}

static struct evidence counted(unsigned int samples, uint32_t rate, struct exposure exposure)
{
	struct evidence evidence = { .exposure = exposure, rate, rate };

	while (samples--)
		sum_add(&evidence.sum, rate, 1);
	return evidence;
}

static double p_of_table(const unsigned int waits[SIDES], const unsigned int others[SIDES],
			 const uint32_t rates[SIDES])
{
	struct evidence parts[SIDES], rests[SIDES];

	for (enum side side = OLD; side < SIDES; side++) {
		parts[side] = counted(waits[side], 1, (struct exposure){ 1 });
		rests[side] = counted(others[side], rates[side], (struct exposure){ 1 });
	}
	return p_shares(parts, rests, 1);
}

/* Twice the hypergeometric tail, for a share that is higher on the new side. */
static double fisher(const unsigned int waits[SIDES], const unsigned int others[SIDES])
{
	double a = waits[OLD], b = others[OLD], c = waits[NEW], d = others[NEW], tail = 0;
	double margins = lgamma(a + b + 1) + lgamma(c + d + 1) + lgamma(a + c + 1) +
			 lgamma(b + d + 1) - lgamma(a + b + c + d + 1);

	for (; a >= 0 && d >= 0; a--, b++, c++, d--)
		tail += exp(margins - lgamma(a + 1) - lgamma(b + 1) - lgamma(c + 1) -
			    lgamma(d + 1));
	return 2 * tail;
}

static void shares_agree_with_fishers_test(void **state)
{
	static const unsigned int tables[][2][SIDES] = {
		{ { 10, 30 }, { 90, 70 } },
		{ { 100, 200 }, { 5000, 5000 } },
		{ { 3, 20 }, { 12, 4 } },
		{ { 0, 12 }, { 500, 500 } },
	};

	/* It errs on the safe side, by up to 2x where a count is 0. */
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		double p = p_of_table(tables[i][0], tables[i][1], (uint32_t[]){ 1, 1 });

		assert_in_range(100 * p / fisher(tables[i][0], tables[i][1]), 90, 200);
	}
}

/* As work_end() has it. */
static struct exposure sampled_work(double samples, uint32_t rate)
{
	double count = MAX(poisson(samples), 1);

	return (struct exposure){ count * rate, (count * rate + rate - 1) * (rate - 1) };
}

/* The numerators are exact and many, so that a test which trusted the denominators would fail. */
static void sampled_denominators_keep_the_level(void **state)
{
	static const uint32_t rates[SIDES] = { 128, 1000 };
	int trials = MAX(atoi(getenv("DIFF_TRIALS") ?: "0"), 10 * TRIALS);
	int per[2] = {}, shares[2] = {}, missed = 0;

	g_rand_set_seed(dice, 1);
	for (int trial = 0; trial < trials; trial++) {
		unsigned int waits[SIDES], others[SIDES];
		struct evidence sides[SIDES];
		struct cell amount;
		double p;

		for (enum side side = OLD; side < SIDES; side++) {
			waits[side] = poisson(500);
			others[side] = poisson(3000.0 / rates[side]);
			sides[side] = counted(waits[side], 1,
					      sampled_work(16000.0 / rates[side], rates[side]));
		}
		p = p_sampling(sides, &(struct test_plan){ .is_count = true, .leeway = 1 });
		per[0] += p <= 0.05, per[1] += p <= 0.005;
		p = p_of_table(waits, others, rates);
		shares[0] += p <= 0.05, shares[1] += p <= 0.005;
		amount = cell_per(number_cell(16000), sides[NEW].exposure);
		missed += amount.low > 1 || amount.high < 1;
	}
	if (getenv("DIFF_TRIALS"))
		print_message(
			"of %d, at 5%% and 0.5%%: per %d, %d; shares %d, %d; intervals missed %d\n",
			trials, per[0], per[1], shares[0], shares[1], missed);
	assert_in_range(MAX(per[0], shares[0]), 1, 0.05 * trials);
	assert_in_range(MAX(per[1], shares[1]), 0, 0.005 * trials);
	assert_in_range(missed, 0.02 * trials, 0.06 * trials);
}

static void student_agrees_with_closed_forms(void **state)
{
	for (double t = 0.01; t < 1000; t *= 3) {
		assert_near(student_tails(t, 1), 2 * atan(1 / t) / M_PI, 1e-6);
		assert_near(student_tails(-t, 2), 1 - t / sqrt(2 + t * t), 1e-6);
	}
	assert_near(student_tails(1.959964, 1e5), 0.05, 1e-3);
}

/* Large counts, so that variation between runs is all there is to go by. */
static bool drift_is_flagged(const unsigned int runs[SIDES], size_t rows)
{
	g_autofree double *p_values = g_new(double, rows);

	for (size_t row = 0; row < rows; row++) {
		struct evidence sides[SIDES] = {};

		for (unsigned int i = 0; i < runs[OLD] + runs[NEW]; i++)
			evidence_add_run(&sides[i >= runs[OLD]],
					 &(struct sum){ .exact = 1e6 * lognormal(0.1) },
					 (struct exposure){ 1 });
		p_values[row] = p_between_runs(sides);
	}
	return holm_limit(p_values, rows) >= 0;
}

static void unequal_numbers_of_runs_keep_the_level(void **state)
{
	static const unsigned int runs[][SIDES] = { { 3, 3 }, { 2, 10 }, { 10, 3 } };
	int trials = MAX(atoi(getenv("DIFF_TRIALS") ?: "0"), 2 * TRIALS);

	g_rand_set_seed(dice, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
		int flagged = 0;

		for (int trial = 0; trial < trials; trial++)
			flagged += drift_is_flagged(runs[i], 100);
		if (getenv("DIFF_TRIALS"))
			print_message("%u runs against %u: %d of %d\n", runs[i][OLD], runs[i][NEW],
				      flagged, trials);
		assert_true(flagged < FAMILY_LEVEL * trials);
	}
}

static void holm_stops_at_the_first_failure(void **state)
{
	assert_true(holm_limit((double[]){ 0.04, 0.012, 0.03, 0.016 }, 4) == 0.016);
	assert_true(holm_limit((double[]){ 0.03, 0.03 }, 2) < 0);
	assert_true(holm_limit(NULL, 0) < 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_agree_with_the_binomial_test),
		cmocka_unit_test(shares_agree_with_fishers_test),
		cmocka_unit_test(sampled_denominators_keep_the_level),
		cmocka_unit_test(student_agrees_with_closed_forms),
		cmocka_unit_test(holm_stops_at_the_first_failure),
		cmocka_unit_test(a_tripled_site_alone_is_flagged),
		cmocka_unit_test(unequal_numbers_of_runs_keep_the_level),
		cmocka_unit_test(no_change_is_rarely_flagged),
	};

	dice = g_rand_new();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
