// SPDX-License-Identifier: GPL-2.0
#include "machine/module_file.h"

#include <glob.h>
#include <libkmod.h>
#include <string.h>

#include "samptrace_version.h"

/* Where "make install" and the distributions' DKMS put it. */
#define INSTALLED_FILES "{updates/dkms,updates,extra}/samptrace.ko{,.xz,.zst,.gz}"

static void take_field(struct module_file *file, const char *key, const char *value)
{
	if (!strcmp(key, "vermagic") && !file->kernel)
		file->kernel = g_strndup(value, strcspn(value, " "));
	else if (!strcmp(key, "version") && !file->version)
		file->version = g_strdup(value);
	else if (!strcmp(key, "signer") && !file->signer)
		file->signer = g_strdup(value);
}

static void read_fields(struct module_file *file, const char *path)
{
	struct kmod_ctx *context = kmod_new(NULL, (const char *[]){ NULL });
	struct kmod_list *fields = NULL, *field;
	struct kmod_module *module;

	if (!context)
		return;
	kmod_set_log_priority(context, 0);
	if (!kmod_module_new_from_path(context, path, &module)) {
		kmod_module_get_info(module, &fields);
		for (field = fields; field; field = kmod_list_next(fields, field))
			take_field(file, kmod_module_info_get_key(field),
				   kmod_module_info_get_value(field));
		kmod_module_info_free_list(fields);
		kmod_module_unref(module);
	}
	kmod_unref(context);
}

void module_file_free(struct module_file *file)
{
	if (!file)
		return;
	g_free(file->path);
	g_free(file->kernel);
	g_free(file->version);
	g_free(file->signer);
	g_free(file);
}

bool module_file_fits(const struct module_file *file, const struct machine *machine)
{
	return file && !g_strcmp0(file->kernel, machine->release) &&
	       !g_strcmp0(file->version, SAMPTRACE_VERSION);
}

/* Takes @path, which may be NULL. */
static void consider(const struct machine *machine, char *path, enum module_place place,
		     struct module_file **best)
{
	g_autofree char *rooted = path ? g_strconcat(machine->root, path, NULL) : NULL;
	struct module_file *file = g_new(struct module_file, 1);

	*file = (struct module_file){ path, place };
	if (path && !module_file_fits(*best, machine) &&
	    g_file_test(rooted, G_FILE_TEST_IS_REGULAR)) {
		read_fields(file, rooted);
		if (!*best || module_file_fits(file, machine)) {
			module_file_free(*best);
			*best = g_steal_pointer(&file);
		}
	}
	module_file_free(file);
}

static char *indexed_path(const struct machine *machine, const char *release)
{
	g_autoptr(GRegex) line = g_regex_new("^([^:\n]*/)?samptrace\\.ko(\\.\\w+)?(?=:)",
					     G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autofree char *index = machine_read(machine, "/lib/modules/%s/modules.dep", release);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *path = NULL;

	if (!index || !g_regex_match(line, index, 0, &match))
		return NULL;
	path = g_match_info_fetch(match, 0);
	return g_strdup_printf("/lib/modules/%s/%s", release, path);
}

static char *installed_path(const struct machine *machine, const char *release)
{
	g_autofree char *pattern =
		g_strdup_printf("%s/lib/modules/%s/" INSTALLED_FILES, machine->root, release);
	char *path = NULL;
	glob_t found = {};

	if (!glob(pattern, GLOB_BRACE, NULL, &found))
		path = g_strdup(found.gl_pathv[0] + strlen(machine->root));
	globfree(&found);
	return path;
}

/* @from leads from where the link points to the directory. */
static char *built_path(const struct machine *machine, const char *link, const char *from)
{
	g_autofree char *rooted = g_strconcat(machine->root, link, NULL);
	g_autofree char *target = g_file_read_link(rooted, NULL);
	g_autofree char *path = g_build_filename(from, "samptrace.ko", NULL);

	return target && *target == '/' ? g_canonicalize_filename(path, target) : NULL;
}

struct module_file *module_file_find(const struct machine *machine)
{
	struct module_file *best = NULL;

	consider(machine, indexed_path(machine, machine->release), MODULE_INSTALLED, &best);
	if (!best)
		consider(machine, installed_path(machine, machine->release), MODULE_UNINDEXED,
			 &best);
	consider(machine, built_path(machine, "/proc/self/exe", ".."), MODULE_BUILT, &best);
	consider(machine, built_path(machine, "/proc/self/cwd", "."), MODULE_BUILT, &best);
	return best;
}

char *module_file_kernels(const struct machine *machine)
{
	g_autofree char *pattern = g_strconcat(machine->root, "/lib/modules/*", NULL);
	GString *kernels = g_string_new(NULL);
	glob_t found = {};

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *release = strrchr(found.gl_pathv[i], '/') + 1;
		g_autofree char *path = installed_path(machine, release);

		if (path)
			g_string_append_printf(kernels, "%s%s", kernels->len ? ", " : "", release);
	}
	globfree(&found);
	return g_string_free(kernels, !kernels->len);
}
