// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "transport/module.h"

static bool run(struct options *options G_GNUC_UNUSED, GError **error)
{
	g_autoptr(module_t) module = module_open(error);

	return module && module_reset(module, error);
}

const struct command reset_command = {
	.name = "reset",
	.summary = "zero the totals",
	.usage = "",
	.help = "The probes stay armed.\n\n"
		"Example:\n"
		"  samptrace-ctl reset; sleep 10; samptrace-ctl report\n",
	.run = run,
};
