// SPDX-License-Identifier: GPL-2.0
#include "targets/preload.h"

#include <string.h>

#include "model/names.h"
#include "model/preload.h"
#include "util/error.h"

#define MAX_NAMED 5

/* Beside this program where it was built, and where packaging/install puts it. */
static const char *const places[] = { PRELOAD_LIBRARY, "../lib/samptrace/" PRELOAD_LIBRARY };

char *preload_find(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(self ?: "/");
	g_autofree char *path = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_free(path);
		path = g_canonicalize_filename(places[i], directory);
		if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
			continue;
		if (!strpbrk(path, " :$"))
			return g_steal_pointer(&path);
		fail(error,
		     "LD_PRELOAD cannot name %s, which has a space, a colon or a dollar sign; install samptrace elsewhere",
		     path);
		return NULL;
	}
	fail(error,
	     "--preload needs %s, which is missing; run 'make install-client', or keep it beside samptrace-ctl",
	     path);
	return NULL;
}

char **preload_environment(const char *library)
{
	const char *others = g_getenv("LD_PRELOAD");
	g_autofree char *all = g_strjoin(":", library, others && *others ? others : NULL, NULL);

	return g_environ_setenv(g_get_environ(), "LD_PRELOAD", all, TRUE);
}

/* By pid, the names of programs that have begun, and in which the library has not spoken yet. */
static GHashTable *unreached;
/* Those whose pid has since gone on to another. */
static GPtrArray *given_up;

static void give_up(gpointer pid G_GNUC_UNUSED, gpointer name, gpointer unused G_GNUC_UNUSED)
{
	if (given_up->len <= MAX_NAMED &&
	    !g_ptr_array_find_with_equal_func(given_up, name, g_str_equal, NULL))
		g_ptr_array_add(given_up, g_strdup(name));
}

void preload_note_program(const struct samptrace_program *program)
{
	void *pid = GUINT_TO_POINTER(program->task.pid);

	if (!unreached) {
		unreached = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		given_up = g_ptr_array_new_with_free_func(g_free);
	}
	if (program->is_preloaded) {
		g_hash_table_remove(unreached, pid);
		return;
	}
	if (g_hash_table_contains(unreached, pid))
		give_up(pid, g_hash_table_lookup(unreached, pid), NULL);
	g_hash_table_insert(unreached, pid,
			    g_strndup(program->task.comm, sizeof(program->task.comm)));
}

void preload_warn(struct run *run)
{
	if (!unreached)
		return;
	g_hash_table_foreach(unreached, give_up, NULL);
	for (size_t i = 0; i < MIN(given_up->len, MAX_NAMED); i++)
		run_warn(
			run,
			"--preload did not reach '%s', which is static or setuid, has a malloc of its own, or was started without LD_PRELOAD; leave the option out to see it",
			(const char *)given_up->pdata[i]);
	if (given_up->len > MAX_NAMED)
		run_warn(run, "--preload did not reach more programs than these");
	run->unseen |= given_up->len;
	g_clear_pointer(&unreached, g_hash_table_unref);
	g_clear_pointer(&given_up, g_ptr_array_unref);
}

uint32_t preload_tidy_stack(uint32_t stack, const char *function)
{
	uint32_t library = string_id(PRELOAD_LIBRARY);
	size_t count, own = 0;
	const uint32_t *frames = stack_get(stack, &count);
	g_autofree uint32_t *tidy = NULL;

	while (own < count && frame_get(frames[own])->object == library)
		own++;
	if (!own)
		return stack;
	tidy = g_memdup(frames + own - 1, (count - own + 1) * sizeof(*frames));
	tidy[0] = frame_id(&(struct frame){ string_id(function), library });
	return stack_id(tidy, count - own + 1);
}
