// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "cmd/holder.h"

/* Before the stop, since the watchers may be gone a moment later. */
static char *describe_watches(const struct module_status *status)
{
	GString *text = g_string_new(NULL);

	for (const struct watch_status *watch = status->watches;
	     watch < status->watches + status->watch_count; watch++) {
		g_autofree char *watcher = describe_watcher(watch);
		g_autofree char *held = list_probes(held_probes(status, watch));

		if (!watch->end)
			g_string_append_printf(text, "Stopped the watch of %s%s%s%s.\n", watcher,
					       *held ? ", which held " : "", held,
					       *held ? " on" : "");
	}
	return g_string_free(text, FALSE);
}

static bool run(struct options *options G_GNUC_UNUSED, GError **error)
{
	/* After an upgrade the loaded module is of the release before, and must still stop. */
	g_autoptr(module_t) module = module_open_any_release(error);
	g_autofree char *armed = NULL, *watches = NULL;
	struct module_status before;

	if (!module || !module_status(module, &before, error))
		return false;
	watches = describe_watches(&before);
	if (!module_stop(module, error))
		return false;

	armed = list_probes(armed_probes(&before));
	if (*armed)
		printf("Disarmed %s. The totals are kept.\n", armed);
	fputs(*armed || *watches ? watches : "Nothing was armed or watched.\n", stdout);
	return true;
}

const struct command stop_command = {
	.name = "stop",
	.summary = "take every probe off at once, those of watches too",
	.usage = "",
	.help = "It disarms every probe and ends every watch, whoever started it. The totals are\n"
		"kept. A watcher finishes its report or recording, and its command runs on.\n\n"
		"Example:\n"
		"  samptrace-ctl stop\n",
	.run = run,
};
