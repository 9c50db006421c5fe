// SPDX-License-Identifier: GPL-2.0
#include "probes/memory/live.h"
#include "checks.h"
#include "kinds.h"

#define PAGE 4096ULL
#define SPACES 3
#define PAGES 96
#define CALLS 300

/* Call n has account n. Page 0 of the model is never used, as address 0 is not. */
struct world {
	struct live *live;
	struct tally_part parts[CALLS + 1];
	uint32_t weights[CALLS + 1];
	uint32_t owners[SPACES][PAGES]; /* 0 where unmapped, or mapped by a call not sampled */
	uint64_t pages_at_exit[CALLS + 1];
};

struct call {
	uint32_t owner, space;
	uint64_t page, pages, old_page, old_pages;
	uint64_t began, ended;
};

enum {
	MAPPED,
	AT_EXIT
};

static struct sum *sum_of(struct world *world, size_t call, unsigned int slot)
{
	return &part_tally(&world->parts[call])->sums[slot];
}

static void clear_parts(struct world *world)
{
	for (size_t i = 0; i < G_N_ELEMENTS(world->parts); i++)
		part_clear(&world->parts[i]);
}

static int set_up(void **state)
{
	struct world *world = *state = g_new0(struct world, 1);

	world->live = live_new();
	return 0;
}

static int tear_down(void **state)
{
	live_free(((struct world *)*state)->live);
	clear_parts(*state);
	g_free(*state);
	return 0;
}

static void follow(struct world *world, struct call call)
{
	struct live_account account = { &world->parts[call.owner], BIT(MAPPED), BIT(AT_EXIT) };
	struct event event = {
		.kind = EVENT_MAP,
		.space = call.space,
		.address = call.page * PAGE,
		.size = call.pages * PAGE,
		.old_address = call.old_page * PAGE,
		.old_size = call.old_pages * PAGE,
		.time = call.ended,
		.duration = call.ended - call.began,
		.weight = call.owner ? world->weights[call.owner] ?: 1 : 0,
	};

	live_follow(world->live, &event, call.owner ? &account : NULL);
}

#define FOLLOW(from, to, ...) \
	follow(*state, (struct call){ __VA_ARGS__, .began = from, .ended = to })

static void assert_pages_left(struct world *world, double first, double second, double third)
{
	live_end_run(world->live);
	assert_exactly(sum_value(sum_of(world, 1, MAPPED)) / PAGE, first);
	assert_exactly(sum_value(sum_of(world, 2, MAPPED)) / PAGE, second);
	assert_exactly(sum_value(sum_of(world, 3, MAPPED)) / PAGE, third);
}

static void model_call(struct world *world, struct call call)
{
	uint32_t *owners = world->owners[call.space], moved[PAGES] = { 0 };

	for (size_t i = 0; i < call.old_pages; i++) {
		moved[i] = owners[call.old_page + i];
		owners[call.old_page + i] = 0;
	}
	for (size_t i = 0; i < call.pages; i++)
		owners[call.page + i] = i < call.old_pages ? moved[i] : call.owner;
}

static void end_space(struct world *world, uint32_t space)
{
	live_end_space(world->live, space);
	for (size_t page = 0; page < PAGES; page++)
		world->pages_at_exit[world->owners[space][page]]++;
	memset(world->owners[space], 0, sizeof(world->owners[space]));
}

/* Ranges fall anywhere, so most mappings are MAP_FIXED ones and most unmaps are partial. */
static struct call random_call(GRand *random, uint64_t *brk)
{
	struct call call = { .page = g_rand_int_range(random, 1, PAGES - 16),
			     .pages = g_rand_int_range(random, 1, 16) };
	uint64_t old_brk = *brk;

	switch (g_rand_int_range(random, 0, 6)) {
	case 0:
		return (struct call){ .old_page = call.page, .old_pages = call.pages };
	case 1:
		call.old_page = call.page;
		call.old_pages = g_rand_int_range(random, 1, 16);
		return call;
	case 2:
		call.old_page = 1 + (call.page + 39) % (PAGES - 16);
		call.old_pages = g_rand_int_range(random, 1, 16);
		return call;
	case 3:
		*brk = call.pages;
		if (*brk < old_brk)
			return (struct call){ .old_page = 1 + *brk, .old_pages = old_brk - *brk };
		return (struct call){ .page = 1 + old_brk, .pages = *brk - old_brk };
	default:
		return call;
	}
}

/* However many pieces it is in, a mapping is one sample. */
static void assert_sample(const struct sum *sum, uint64_t pages, double weight)
{
	double bytes = (double)pages * PAGE;

	assert_int_equal(sum->samples, pages > 0);
	assert_exactly(sum_value(sum), weight * bytes);
	assert_exactly(sum->variance, weight * (weight - 1) * bytes * bytes);
}

static void run_against_model(struct world *world, GRand *random)
{
	uint64_t brks[SPACES] = { 0 }, pages[CALLS + 1] = { 0 };

	for (uint32_t n = 1; n <= CALLS; n++) {
		uint32_t space = g_rand_int_range(random, 0, SPACES);
		struct call call = random_call(random, &brks[space]);

		world->weights[n] = g_rand_boolean(random) ? 1 : 128;
		call.space = space;
		call.owner = g_rand_int_range(random, 0, 4) ? n : 0;
		call.began = 10 * n;
		call.ended = call.began + g_rand_int_range(random, 0, 11);
		follow(world, call);
		model_call(world, call);
		if (!g_rand_int_range(random, 0, 30))
			end_space(world, space);
	}
	live_end_run(world->live);
	for (size_t i = 0; i < SPACES * PAGES; i++)
		pages[world->owners[i / PAGES][i % PAGES]]++;
	for (uint32_t n = 1; n <= CALLS; n++) {
		assert_sample(sum_of(world, n, MAPPED), pages[n], world->weights[n]);
		assert_sample(sum_of(world, n, AT_EXIT), world->pages_at_exit[n],
			      world->weights[n]);
	}
}

static void agrees_with_a_page_table(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct world *world = *state;

	for (int run = 0; run < 200; run++) {
		run_against_model(world, random);
		clear_parts(world);
		*world = (struct world){ .live = world->live };
	}
}

static void late_unmap_spares_a_newer_mapping(void **state)
{
	FOLLOW(1, 2, .owner = 1, .page = 10, .pages = 8);
	FOLLOW(12, 14, .owner = 2, .page = 12, .pages = 3);
	FOLLOW(10, 20, .old_page = 10, .old_pages = 8);
	assert_pages_left(*state, 0, 3, 0);
}

static void late_shrink_spares_a_newer_mapping(void **state)
{
	FOLLOW(1, 2, .owner = 1, .page = 10, .pages = 8);
	FOLLOW(12, 14, .owner = 2, .page = 14, .pages = 3);
	FOLLOW(10, 20, .page = 10, .pages = 2, .old_page = 10, .old_pages = 8);
	assert_pages_left(*state, 2, 3, 0);
}

/* As when one thread is in realloc() and another in malloc(). */
static void late_move_keeps_what_it_moved(void **state)
{
	FOLLOW(1, 2, .owner = 1, .page = 10, .pages = 8);
	FOLLOW(12, 14, .owner = 2, .page = 12, .pages = 3);
	FOLLOW(10, 20, .owner = 3, .page = 40, .pages = 12, .old_page = 10, .old_pages = 8);
	FOLLOW(30, 31, .old_page = 42, .old_pages = 1);
	assert_pages_left(*state, 7, 3, 4);
}

static void late_move_leaves_what_came_and_went(void **state)
{
	FOLLOW(1, 2, .owner = 1, .page = 10, .pages = 8);
	FOLLOW(11, 12, .owner = 2, .page = 10, .pages = 8);
	FOLLOW(13, 14, .owner = 3, .page = 10, .pages = 5);
	FOLLOW(10, 20, .page = 40, .pages = 8, .old_page = 10, .old_pages = 8);
	assert_pages_left(*state, 8, 3, 5);
}

static void move_does_not_revive_what_was_replaced(void **state)
{
	FOLLOW(1, 2, .owner = 1, .page = 10, .pages = 8);
	FOLLOW(3, 4, .page = 12, .pages = 3);
	FOLLOW(4, 20, .page = 40, .pages = 8, .old_page = 10, .old_pages = 8);
	assert_pages_left(*state, 5, 0, 0);
}

/* A damaged recording can have any ranges, at any times. */
static void nonsense_counts_no_page_twice(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	struct world *world = *state;

	for (int i = 0; i < 20000; i++) {
		struct call call = { .owner = 1,
				     .page = g_rand_int_range(random, -20, 20),
				     .pages = g_rand_int_range(random, 0, 9),
				     .old_page = g_rand_int_range(random, -20, 20),
				     .old_pages = g_rand_int_range(random, 0, 9),
				     .began = g_rand_int_range(random, 0, 50),
				     .ended = g_rand_int_range(random, 0, 50) };

		follow(world, call);
		if (i % 100 == 99) {
			live_end_run(world->live);
			assert_between(sum_value(sum_of(world, 1, MAPPED)) / PAGE, 0, 48);
			*sum_of(world, 1, MAPPED) = (struct sum){ 0 };
		}
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(agrees_with_a_page_table),
		TEST(late_unmap_spares_a_newer_mapping),
		TEST(late_shrink_spares_a_newer_mapping),
		TEST(late_move_keeps_what_it_moved),
		TEST(late_move_leaves_what_came_and_went),
		TEST(move_does_not_revive_what_was_replaced),
		TEST(nonsense_counts_no_page_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
