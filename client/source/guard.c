// SPDX-License-Identifier: GPL-2.0
#include "source/guard.h"

#include "model/vocabulary.h"

void run_note_guard(struct run *run, const struct module_status *status, uint32_t probes,
		    bool in_watch)
{
	for (unsigned int id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe_status *probe = &status->probes[id];
		uint32_t rate = in_watch ? probe->watch_guard_rate : probe->guard_rate;

		if (!rate || !(probes & BIT(id)))
			continue;
		run->probes[id].max_rate = MAX(run->probes[id].max_rate, rate);
		run_warn(
			run,
			"the overhead guard raised N for a time, as sampling took too much of a CPU; the estimates allow for it, and /sys/module/samptrace/parameters/cpu_budget sets the limit");
	}
}
