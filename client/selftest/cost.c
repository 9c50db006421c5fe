// SPDX-License-Identifier: GPL-2.0
#include "selftest/cost.h"

#include <math.h>

#include "arch/arch.h"
#include "util/clock.h"

/* A run has over a hundred samples, and all the runs' records fit in the rig's buffer. */
#define PAIRS 20000
#define RUNS 7

/* Interrupts and other tasks only ever add to a run, so the least is the truest. */
static bool measure(struct module *module, enum samptrace_lock_type type, double *cost,
		    GError **error)
{
	uint64_t least = UINT64_MAX, cycles;

	for (int run = 0; run < RUNS; run++) {
		if (!module_take_lock(module, type, PAIRS, false, &cycles, error))
			return false;
		least = MIN(least, cycles);
	}
	*cost = (double)least / PAIRS;
	return true;
}

bool measure_bare(struct costs *costs, struct module *module, const struct module_status *status,
		  struct run *run, GError **error)
{
	for (size_t type = 0; type < SAMPLED_LOCK_TYPES; type++) {
		enum samptrace_probe probe = lock_kinds[type].probe;

		if (status->probes[probe].waits_only)
			continue;
		if (status->probes[probe].current_rate ||
		    status->probes[SAMPTRACE_PROBE_HOLD].current_rate)
			run_warn(
				run,
				"locks whose probes are armed or watched cannot be timed; run 'samptrace-ctl stop' first");
		else if (!status->probes[probe].obstacle &&
			 !measure(module, type, &costs->bare[type], error))
			return false;
	}
	return true;
}

bool measure_sampled(struct costs *costs, struct rig *rig, struct run *run, GError **error)
{
	for (size_t type = 0; type < SAMPLED_LOCK_TYPES; type++) {
		double cost;

		if (!costs->bare[type])
			continue;
		if (!rig_begin(rig, SAMPTRACE_DEFAULT_RATE, error) ||
		    !measure(rig->module, type, &cost, error) || !rig_end(rig, error))
			return false;
		if (rig->status.probes[lock_kinds[type].probe].current_rate ==
		    SAMPTRACE_DEFAULT_RATE)
			costs->sampled[type] = cost;
		else
			run_warn(
				run,
				"the overhead guard raised N while %s was timed; try again when the machine is quieter",
				lock_kinds[type].name);
	}
	return true;
}

static struct cell cost_cell(double cost)
{
	return number_cell(round(cost * 10) / 10);
}

#define SAMPLED_TITLE "AT 1 IN " G_STRINGIFY(SAMPTRACE_DEFAULT_RATE)

struct table *costs_table(const struct costs *costs)
{
	const struct arch *arch = arch_native();
	bool in_ns = arch->counter_frequency;
	double scale = in_ns ? (double)NS_PER_SECOND / (double)arch->counter_frequency() : 1;
	const struct column columns[] = {
		{ "type", "TYPE" },
		{ "bare_cycles", "BARE", UNIT_REAL, .hidden = in_ns },
		{ "sampled_cycles", SAMPLED_TITLE, UNIT_REAL, .hidden = in_ns },
		{ "added_cycles", "ADDED", UNIT_REAL, .hidden = in_ns },
		{ "bare_ns", "BARE", UNIT_REAL, .hidden = !in_ns },
		{ "sampled_ns", SAMPLED_TITLE, UNIT_REAL, .hidden = !in_ns },
		{ "added_ns", "ADDED", UNIT_REAL, .hidden = !in_ns },
	};
	struct table *table = table_new("costs");

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	table->heading =
		g_strdup_printf("%s for an uncontended lock/unlock pair, the least of %d runs",
				in_ns ? "Nanoseconds" : "Cycles", RUNS);
	table->is_extra = true;
	/* Firmware can leave the counter's frequency at 0. */
	for (size_t type = 0; isfinite(scale) && type < SAMPLED_LOCK_TYPES; type++) {
		struct cell *cells;

		if (!costs->sampled[type])
			continue;
		cells = table_add_row(table);
		cells[0] = text_cell(lock_kinds[type].name);
		cells += table_find_column(table, in_ns ? "bare_ns" : "bare_cycles");
		cells[0] = cost_cell(costs->bare[type] * scale);
		cells[1] = cost_cell(costs->sampled[type] * scale);
		cells[2] = cost_cell(cells[1].value - cells[0].value);
	}
	return table;
}
