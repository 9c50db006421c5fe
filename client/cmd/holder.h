/* SPDX-License-Identifier: GPL-2.0 */
/* Words for the watcher, who can hold probes on that nobody has armed. */
#ifndef CMD_HOLDER_H
#define CMD_HOLDER_H

#include "transport/module.h"

/* Those of the watch's probes that are on only for watches; none once it has ended. */
uint64_t held_probes(const struct module_status *status, const struct watch_status *watch);

/* The caller frees these three. The first is NULL if the name is not known. */
char *watcher_name(const struct watch_status *watch);

/* "samptrace-ctl (pid 412)" */
char *describe_watcher(const struct watch_status *watch);

/* Who holds which probes on, and how to stop that. */
char *describe_holder(const struct module_status *status, const struct watch_status *watch);

#endif
