// SPDX-License-Identifier: GPL-2.0
#include "source/describe.h"

#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "arch/arch.h"
#include "samptrace_version.h"

void run_describe_host(struct run *run)
{
	struct utsname system;

	uname(&system);
	run->host = g_strdup(system.nodename);
	run->kernel = g_strdup(system.release);
	run->architecture = g_strdup(arch_native()->name);
	run->page_size = sysconf(_SC_PAGESIZE);
	run->release = g_strdup(SAMPTRACE_VERSION);
	run->started = time(NULL);
	run->slow_maps = true;
	run->cpus = sysconf(_SC_NPROCESSORS_ONLN);
}

void run_note_guard(struct run *run, const struct module_status *status, uint64_t probes,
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

void run_note_unseen(struct run *run, const struct module_status *status, uint64_t probes,
		     bool in_watch)
{
	for (unsigned int id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe_status *probe = &status->probes[id];
		const struct unseen *unseen = in_watch ? &probe->watch_unseen : &probe->unseen;

		for (unsigned int i = 0; (probes & BIT(id)) && i < unseen->count; i++) {
			run_warn(run, "the %s probe did not see %s", probe_names[id],
				 unseen->texts[i]);
			run->unseen = true;
		}
	}
}

void run_note_waits_only(struct run *run, const struct module_status *status, uint64_t probes)
{
	g_autoptr(GString) reasons = g_string_new(NULL);
	uint64_t found = 0;

	for (unsigned int id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe_status *probe = &status->probes[id];

		if (!(probes & BIT(id)) || !probe->waits_only || probe->obstacle)
			continue;
		g_string_append_printf(reasons, "%s%s", found ? " and " : "", probe->waits_only);
		found |= BIT(id);
	}
	if (found)
		run_add_waits_only(run, found, reasons->str);
}

void run_note_obstacles(struct run *run, const struct module_status *status, uint64_t probes)
{
	for (unsigned int id = 0; id < SAMPTRACE_PROBES; id++) {
		if (!(probes & BIT(id)) || !status->probes[id].obstacle)
			continue;
		run_warn(run, "the %s probe is left out, as %s", probe_names[id],
			 status->probes[id].obstacle);
		run->unseen = true;
	}
}
