// SPDX-License-Identifier: GPL-2.0
/* The probes' descriptions. Every probe, a new one too, is held to what the client relies on. */
#include <sys/wait.h>
#include <unistd.h>

#include "top_screen.h"

#define HELP_COLUMNS 68

static uint64_t probes_in(const char *text)
{
	uint64_t set = 0;

	assert_true(parse_probes(text, &set, NULL, NULL));
	return set;
}

static bool parse_types(const char *text, uint64_t *set, GError **error)
{
	return parse_set(event_kinds[EVENT_LOCK_WAIT].type_filter, text, set, error);
}

static uint64_t types_in(const char *text)
{
	uint64_t set = 0;

	assert_true(parse_types(text, &set, NULL));
	return set;
}

static void probes(void **state)
{
	uint64_t set = BIT(SAMPTRACE_PROBE_MMAP);

	assert_int_equal(probes_in("MUTEX"), BIT(SAMPTRACE_PROBE_MUTEX));
	assert_int_equal(probes_in("lock"), probes_in("spinlock, rwlock mutex,rwsem,"));
	assert_true(parse_probes("rwsem", &set, NULL, NULL));
	assert_int_equal(set, BIT(SAMPTRACE_PROBE_MMAP) | BIT(SAMPTRACE_PROBE_RWSEM));
}

static void lock_types_are_perfs(void **state)
{
	static const char *const words[] = { "spinlock",   "rwlock:R",	"rwlock:W", "mutex",
					     "rwsem:R",	   "rwsem:W",	"rtmutex",  "semaphore",
					     "pcpu-sem:R", "pcpu-sem:W" };

	for (size_t type = 0; type < G_N_ELEMENTS(words); type++) {
		assert_string_equal(event_kinds[EVENT_LOCK_WAIT].subtype_names[type], words[type]);
		assert_int_equal(types_in(words[type]), BIT(type));
	}
	assert_int_equal(types_in("rwsem, RWLOCK pcpu_sem"),
			 types_in("rwsem:r,rwsem:w,rwlock:r,rwlock:w,pcpu-sem:r,pcpu-sem:w"));
}

static void each_type_has_its_probe(void **state)
{
	static const char *const wanted[] = { "spinlock", "rwlock", "rwlock", "mutex", "rwsem",
					      "rwsem",	  "mutex",  "mutex",  "rwsem", "rwsem" };

	for (size_t type = 0; type < G_N_ELEMENTS(wanted); type++)
		assert_int_equal(locks_view.probes_of(&WAIT("a", .subtype = type)),
				 probes_in(wanted[type]));
}

static void mistakes_are_named(void **state)
{
	GError *error = NULL;
	uint64_t set = 0;

	assert_false(parse_probes("mutex,spinlok", &set, NULL, &error));
	assert_usage_error(&error, "unknown probe 'spinlok' (did you mean 'spinlock'?)");
	assert_false(parse_probes("locks", &set, NULL, &error));
	assert_usage_error(&error, "did you mean 'lock'");
	assert_false(parse_probes(",", &set, NULL, &error));
	assert_usage_error(&error, "empty");
	assert_false(parse_types("mutex:R", &set, &error));
	assert_usage_error(&error, "unknown lock type 'mutex:R'");
}

static void every_probe_is_whole(void **state)
{
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe *probe = probe_table[id];
		g_auto(GStrv) lines = g_strsplit(probe->help, "\n", -1);

		assert_true(*lines && probe->kinds->number &&
			    (probe->decoders->type || probe->view->borrows));
		for (char **line = lines; *line; line++)
			assert_in_range(strlen(*line), 1, HELP_COLUMNS);
		/* The completion goes by these words. */
		assert_int_equal(!!strstr(*lines, "in a watch only"), probe->only_in_watch);
		for (const struct event_kind *kind = probe->kinds; kind->number; kind++)
			assert_in_range(kind->number, 1, kind_count() - 1);
		for (const struct decoder *each = probe->decoders; each->type; each++) {
			assert_non_null(each->decode);
			assert_true(!each->kind || (event_kinds[each->kind].probes & BIT(id)));
		}
	}
}

static void assert_has_column(const struct view *view, const char *name)
{
	assert_non_null(view_find_column(view, name));
	assert_string_equal(view_find_column(view, name)->column.name, name);
}

static void every_view_is_whole(void **state)
{
	for (size_t i = 0; i < view_count; i++) {
		const struct view *view = views[i];
		uint64_t totals = key_set(&view->total_keys) ?: view->keys;

		assert_ptr_equal(parse_view(view->name, NULL), view);
		assert_has_column(view, view->sort[0]);
		assert_has_column(view, view->sort[1] ?: view->sort[0]);
		for (const struct view_metric *each = view->metrics; each->column; each++)
			assert_has_column(view, each->column);
		for (const struct counter *each = view->counters; each->column; each++)
			assert_has_column(view, each->column);
		for (size_t key = 0; key < KEY_ARGUMENT; key++)
			assert_true(!(view->keys & BIT(key)) || key_kinds[key].value);
		assert_false(key_set(&view->default_keys) & ~totals);
		assert_false(key_set(&view->kind_keys) & ~totals);
		/* Without these, it would have no counters. */
		assert_true(view->kind_keys.count || !view->counters->column);
	}
}

static void claim_a_kind(void)
{
	event_kind_register(&(struct event_kind){ EVENT_FUNC }, 1);
}

static void claim_a_record(void)
{
	decoder_register(&(struct decoder){ SAMPTRACE_RECORD_FUNC });
}

static void claim_a_key(void)
{
	key_register(&(struct key_kind){ "mine", .number = KEY_CPU });
}

static void a_number_cannot_be_claimed_twice(void **state)
{
	static void (*const claims[])(void) = { claim_a_kind, claim_a_record, claim_a_key };

	for (size_t i = 0; i < G_N_ELEMENTS(claims); i++) {
		pid_t child = fork();
		int status;

		if (!child) {
			close(STDERR_FILENO);
			claims[i]();
			_exit(0);
		}
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(WIFSIGNALED(status));
	}
}

/* Without chosen processes, the memory view is passed over. */
static void top_reaches_more_views_than_digits(void **state)
{
	struct desk desk;

	assert_true(view_count >= NUMBERED_VIEWS + 3);
	desk_begin(&desk, "top", 1);
	desk_type(&desk, "9");
	assert_ptr_equal(desk.top.view, views[8]);
	for (size_t i = NUMBERED_VIEWS; i <= view_count; i++) {
		if (i < view_count && views[i] == &memory_view)
			continue;
		desk_type(&desk, "0");
		assert_ptr_equal(desk.top.view, views[i < view_count ? i : NUMBERED_VIEWS]);
	}
	desk_type(&desk, "?");
	assert_shows(&desk, "\n1 to 9, 0, Tab Switch view");
	desk_clear(&desk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(probes),
		cmocka_unit_test(lock_types_are_perfs),
		cmocka_unit_test(each_type_has_its_probe),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(every_probe_is_whole),
		cmocka_unit_test(every_view_is_whole),
		cmocka_unit_test(a_number_cannot_be_claimed_twice),
		cmocka_unit_test(top_reaches_more_views_than_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
