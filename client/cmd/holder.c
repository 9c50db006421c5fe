// SPDX-License-Identifier: GPL-2.0
#include "cmd/holder.h"

#include "model/run.h"
#include "util/proc.h"
#include "util/text.h"

uint64_t held_probes(const struct module_status *status, const struct watch_status *watch)
{
	return watch->end ? 0 : watch->probes & ~armed_probes(status);
}

char *watcher_name(const struct watch_status *watch)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/comm", watch->pid);
	char *name;

	/* The pid is the host's, and would be another process's here. */
	if (has_own_pid_namespace() || !g_file_get_contents(path, &name, NULL, NULL))
		return NULL;
	return g_strchomp(name);
}

char *describe_watcher(const struct watch_status *watch)
{
	g_autofree char *name = watcher_name(watch);
	g_autofree char *printable = text_printable(name ?: "a process");

	return g_strdup_printf("%s (pid %u)", printable, watch->pid);
}

char *describe_holder(const struct module_status *status, const struct watch_status *watch)
{
	g_autofree char *who = describe_watcher(watch),
			*held = list_probes(held_probes(status, watch));

	return g_strdup_printf("%s holds %s on for a watch; 'samptrace-ctl stop' stops everything",
			       who, *held ? held : "armed probes");
}
