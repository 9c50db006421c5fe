// SPDX-License-Identifier: GPL-2.0
#include "targets/cgroup_names.h"

#include <glib/gstdio.h>

#include "checks.h"

#define ID(digits) digits "456789ab0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define DOCKER ID("d0c0")
#define PODMAN ID("b0d0")
#define POD ID("c8c0")
#define DAMAGED ID("bad0")

static const struct {
	const char *path, *text;
} files[] = {
	{ "var/lib/docker/containers/" DOCKER "/config.v2.json", "{\"Name\": \"/shop-db-1\"}" },
	{ "var/lib/docker/containers/" DAMAGED "/config.v2.json", "[\"Name\"]" },
	{ "var/lib/containers/storage/overlay-containers/containers.json",
	  "[7, {\"id\": \"" DAMAGED "\", \"names\": []}, {\"id\": \"" PODMAN
	  "\", \"names\": [\"cache\"]}]" },
	{ "var/log/containers/web-7d9f_shop_log-shipper-" POD ".log", "" },
};

static int set_up(void **state)
{
	*state = g_dir_make_tmp(NULL, NULL);
	for (EACH(file, files)) {
		g_autofree char *path = g_build_filename(*state, file->path, NULL);
		g_autofree char *directory = g_path_get_dirname(path);

		if (g_mkdir_with_parents(directory, 0700) ||
		    !g_file_set_contents(path, file->text, -1, NULL))
			return -1;
	}
	return 0;
}

static int tear_down(void **state)
{
	for (EACH(file, files)) {
		g_autofree char *path = g_build_filename(*state, file->path, NULL);

		while (g_str_has_prefix(path, *state) && !g_remove(path))
			*strrchr(path, '/') = '\0';
	}
	g_free(*state);
	return 0;
}

static void containers_have_their_runtimes_names(void **state)
{
	static const char *const names[][2] = {
		{ "/system.slice/docker-" DOCKER ".scope", "shop-db-1" },
		{ "/docker/" DOCKER, "shop-db-1" },
		{ "/docker/" DOCKER "/system.slice/cron.service", "shop-db-1" },
		{ "/machine.slice/libpod-" PODMAN ".scope/container", "cache" },
		{ "/kubepods.slice/kubepods-pod1.slice/cri-containerd-" POD ".scope",
		  "shop/web-7d9f/log-shipper" },
		{ "/kubepods/burstable/pod1/" POD, "shop/web-7d9f/log-shipper" },
		{ "/lxc.payload.mail/init.scope", "mail" },
		{ "/docker/" DAMAGED, "container bad0456789ab" },
		{ "/machine.slice/libpod-conmon-" PODMAN ".scope",
		  "libpod-conmon-" PODMAN ".scope" },
	};

	for (EACH(each, names))
		assert_makes(cgroup_name(*state, (*each)[0]), (*each)[1]);
}

static void units_are_unescaped_and_the_rest_have_no_name(void **state)
{
	static const char *const nameless[] = { "", "/", "/jobs/17", "/system.slice/(removed)" };

	assert_makes(cgroup_name(*state, "/system.slice/nginx.service/workers"), "nginx.service");
	assert_makes(cgroup_name(*state, "/system.slice/system-serial\\x2dgetty.slice"),
		     "system-serial-getty.slice");
	assert_makes(cgroup_name(*state, "/a\\x2.scope"), "a\\x2.scope");
	for (EACH(path, nameless))
		assert_null(cgroup_name(*state, *path));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(containers_have_their_runtimes_names),
		cmocka_unit_test(units_are_unescaped_and_the_rest_have_no_name),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
