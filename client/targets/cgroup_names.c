// SPDX-License-Identifier: GPL-2.0
/* A container's cgroup has only its id. The name is in its runtime's files, so no daemon is asked. */
#include "targets/cgroup_names.h"

#include <glib.h>
#include <glob.h>
#include <json.h>
#include <stdbool.h>
#include <string.h>

#include "samptrace_record.h"

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define LXC_PREFIX "lxc.payload."

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put);

static const char *text_of(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static char *docker_name(const char *root, const char *id)
{
	g_autofree char *path =
		g_strdup_printf("%s/var/lib/docker/containers/%s/config.v2.json", root, id);
	g_autoptr(json_object) config = json_object_from_file(path);
	const char *name = text_of(json_object_object_get(config, "Name"));

	return name ? g_strdup(name + strspn(name, "/")) : NULL;
}

static char *podman_name(const char *root, const char *id)
{
	g_autofree char *path = g_strconcat(
		root, "/var/lib/containers/storage/overlay-containers/containers.json", NULL);
	g_autoptr(json_object) all = json_object_from_file(path);

	for (size_t i = 0;
	     json_object_is_type(all, json_type_array) && i < json_object_array_length(all); i++) {
		json_object *container = json_object_array_get_idx(all, i);
		json_object *names = json_object_object_get(container, "names");

		if (!g_strcmp0(text_of(json_object_object_get(container, "id")), id) &&
		    json_object_is_type(names, json_type_array))
			return g_strdup(text_of(json_object_array_get_idx(names, 0)));
	}
	return NULL;
}

/* With any runtime, the kubelet links POD_NAMESPACE_CONTAINER-ID.log to the container's log. */
static char *kubernetes_name(const char *root, const char *id)
{
	g_autofree char *pattern = g_strdup_printf("%s/var/log/containers/*_*_*-%s.log", root, id);
	g_auto(GStrv) parts = NULL;
	glob_t found;

	if (!glob(pattern, 0, NULL, &found))
		parts = g_strsplit(strrchr(found.gl_pathv[0], '/') + 1, "_", 3);
	globfree(&found);
	if (!parts)
		return NULL;
	*strrchr(parts[2], '-') = '\0';
	return g_strjoin("/", parts[1], parts[0], parts[2], NULL);
}

/* Of one part of a path: ID, RUNTIME-ID or RUNTIME-ID.scope. */
static char *container_name(const char *root, const char *part)
{
	size_t length = strlen(part) - (g_str_has_suffix(part, ".scope") ? strlen(".scope") : 0);
	size_t start = length - MIN(length, ID_LENGTH);
	g_autofree char *id = g_strndup(part + start, length - start);

	if (g_str_has_prefix(part, LXC_PREFIX))
		return g_strdup(part + strlen(LXC_PREFIX));
	/* Conmon is the runtime's own process, beside the container. */
	if (strspn(id, "0123456789abcdef") != ID_LENGTH || (start && part[start - 1] != '-') ||
	    strstr(part, "conmon-"))
		return NULL;
	return kubernetes_name(root, id)     ?:
		       docker_name(root, id) ?:
		       podman_name(root, id) ?:
					       g_strdup_printf("container %.*s", SHORT_ID_LENGTH, id);
}

/* Systemd writes some characters as \xNN. */
static char *unit_name(const char *part)
{
	static const char *const types[] = { ".service", ".scope", ".slice", ".socket",
					     ".mount",	 ".swap",  NULL };
	GString *name;

	if (!g_strv_contains(types, strrchr(part, '.') ?: ""))
		return NULL;
	for (name = g_string_new(NULL); *part; part++) {
		bool is_escape = g_str_has_prefix(part, "\\x") && g_ascii_isxdigit(part[2]) &&
				 g_ascii_isxdigit(part[3]);

		g_string_append_c(name, is_escape ? g_ascii_xdigit_value(part[2]) << 4 |
							    g_ascii_xdigit_value(part[3]) :
						    *part);
		part += is_escape ? strlen("xNN") : 0;
	}
	return g_string_free(name, FALSE);
}

char *cgroup_name(const char *root, const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", -1);
	char *name = NULL;

	if (g_str_has_suffix(path, "/" SAMPTRACE_REMOVED))
		return NULL;
	for (size_t i = g_strv_length(parts); !name && i--;)
		name = container_name(root, parts[i]);
	for (size_t i = g_strv_length(parts); !name && i--;)
		name = unit_name(parts[i]);
	return name;
}
