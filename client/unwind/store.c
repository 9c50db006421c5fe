// SPDX-License-Identifier: GPL-2.0
#include "unwind/store.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "unwind/paths.h"
#include "util/error.h"

#define MAX_INDEXED 200000 /* files and directories, under all the paths together */
#define DEBUGINFOD_LIBRARY "libdebuginfod.so.1"

/*
 * The library is loaded only for --debuginfod, since it brings curl and some thirty others with
 * it, which every other command would have to wait for and every machine would have to have.
 */
struct debuginfod {
	void *client;
	void (*end)(void *client);
	/* With a length of 0, the build ID is in hex. Returns a descriptor, or a negative errno. */
	int (*find)(void *client, const char *build_id, int length, char **path);
	bool has_failed;
};

struct user_store {
	GPtrArray *paths;
	GHashTable *index; /* a build ID -> the paths of its files; NULL until it is needed */
	struct debuginfod debuginfod;
	struct run troubles; /* has only warnings */
};

struct user_store *user_store_new(void)
{
	struct user_store *store = g_new0(struct user_store, 1);

	elf_version(EV_CURRENT);
	store->paths = g_ptr_array_new_with_free_func(g_free);
	return store;
}

void user_store_free(struct user_store *store)
{
	if (store->debuginfod.client)
		store->debuginfod.end(store->debuginfod.client);
	g_clear_pointer(&store->index, g_hash_table_unref);
	g_ptr_array_unref(store->paths);
	run_clear(&store->troubles);
	g_free(store);
}

bool user_store_add_path(struct user_store *store, const char *path, GError **error)
{
	if (access(path, R_OK))
		return fail_usage(
			error,
			"--debug-dir '%s' cannot be read (%s); name a directory of debug files",
			path, g_strerror(errno));
	g_ptr_array_add(store->paths, g_strdup(path));
	return true;
}

bool user_store_use_debuginfod(struct user_store *store, GError **error)
{
	struct debuginfod *debuginfod = &store->debuginfod;
	const char *urls = getenv("DEBUGINFOD_URLS") ?: "";
	void *(*begin)(void);
	void *library;

	if (!urls[strspn(urls, " ")])
		return fail_usage(
			error,
			"--debuginfod has no server to ask; set DEBUGINFOD_URLS, and under sudo keep it with --preserve-env=DEBUGINFOD_URLS");
	if (debuginfod->client)
		return true;
	library = dlopen(DEBUGINFOD_LIBRARY, RTLD_NOW);
	if (!library || !(begin = dlsym(library, "debuginfod_begin")) ||
	    !(debuginfod->end = dlsym(library, "debuginfod_end")) ||
	    !(debuginfod->find = dlsym(library, "debuginfod_find_debuginfo")))
		return fail(
			error,
			"--debuginfod needs its library (%s); install libdebuginfod1 or elfutils-debuginfod-client",
			dlerror());
	debuginfod->client = begin();
	return debuginfod->client ||
	       fail(error, "debuginfod's library cannot start; free some memory");
}

static void index_file(struct user_store *store, const char *path)
{
	int fd = user_open_at(AT_FDCWD, path, 0);
	char *build_id = fd < 0 ? NULL : user_elf_read_build_id(fd);
	GPtrArray *paths;

	if (fd >= 0)
		close(fd);
	if (!build_id)
		return;
	paths = g_hash_table_lookup(store->index, build_id);
	if (paths)
		g_free(build_id);
	else
		g_hash_table_insert(store->index, build_id,
				    paths = g_ptr_array_new_with_free_func(g_free));
	g_ptr_array_add(paths, g_strdup(path));
}

/* Links to files are followed, and links to directories only if they were named. */
static void make_index(struct user_store *store)
{
	size_t count = 0;

	store->index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					     (GDestroyNotify)g_ptr_array_unref);
	for (guint i = 0; i < store->paths->len; i++) {
		char *root[] = { store->paths->pdata[i], NULL };
		FTS *tree = fts_open(root, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
		const FTSENT *entry;

		while (tree && (entry = fts_read(tree)) && ++count <= MAX_INDEXED)
			if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
				index_file(store, entry->fts_path);
		if (tree)
			fts_close(tree);
	}
	if (count > MAX_INDEXED)
		run_warn(
			&store->troubles,
			"--debug-dir has over %d files, and the rest were not searched; name a smaller directory",
			MAX_INDEXED);
}

/* Closes @fd. Keeps the better of the file and @best, and returns whether that will do. */
static bool consider(struct user_elf *best, int fd, const char *build_id)
{
	struct user_elf elf;

	if (fd < 0)
		return false;
	if (user_elf_load_by_id(&elf, fd, build_id)) {
		if (elf.dwarf || (!best->elf && (elf.has_symtab || elf.problem))) {
			user_elf_clear(best);
			*best = elf;
		} else {
			user_elf_clear(&elf);
		}
	}
	close(fd);
	return best->dwarf;
}

/* A server that has failed is not asked again, as each time may take its whole timeout. */
static int fetch(struct user_store *store, const char *build_id)
{
	struct debuginfod *debuginfod = &store->debuginfod;
	int fd;

	if (!debuginfod->client || debuginfod->has_failed)
		return -1;
	fd = debuginfod->find(debuginfod->client, build_id, 0, NULL);
	debuginfod->has_failed = fd < 0 && fd != -ENOENT;
	if (debuginfod->has_failed)
		run_warn(
			&store->troubles,
			"debuginfod failed (%s), and was not asked again; check DEBUGINFOD_URLS, or set DEBUGINFOD_VERBOSE=1",
			g_strerror(-fd));
	return fd;
}

bool user_store_load(struct user_store *store, const char *build_id, struct user_elf *elf)
{
	g_autofree char *installed = user_elf_installed_path(build_id);
	const GPtrArray *paths;

	*elf = (struct user_elf){ 0 };
	if (!installed)
		return false;
	if (!store->index)
		make_index(store);
	paths = g_hash_table_lookup(store->index, build_id);
	for (guint i = 0; paths && i < paths->len; i++)
		if (consider(elf, user_open_at(AT_FDCWD, paths->pdata[i], 0), build_id))
			return true;
	if (!consider(elf, user_open_at(AT_FDCWD, installed, 0), build_id))
		consider(elf, fetch(store, build_id), build_id);
	return elf->elf;
}

void user_store_warn(const struct user_store *store, struct run *run)
{
	const GPtrArray *warnings = store->troubles.warnings;

	for (guint i = 0; warnings && i < warnings->len; i++)
		run_warn(run, "%s", (const char *)warnings->pdata[i]);
}

const char *user_store_cure(const struct user_store *store)
{
	if (store->paths->len || store->debuginfod.client)
		return "no debug file with the same build ID was found, so get that of this very build, for --debug-dir DIR";
	return "install the debug symbols (a -dbgsym or -debuginfo package), or give --debug-dir DIR or --debuginfod";
}
