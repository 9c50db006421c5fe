/* SPDX-License-Identifier: GPL-2.0 */
/* A run as the JSON of a checkpoint. */
#ifndef RECORDING_RUN_JSON_H
#define RECORDING_RUN_JSON_H

#include "model/run.h"

/* What a checkpoint says beside the fields that go straight into the run. */
struct run_remarks {
	GPtrArray *warnings; /* strings, freed by the array */
	bool unknown_probes;
};

/* NULL if its targets are past the format's limit. @warning, if any, joins the run's. For g_free(). */
char *run_to_json(const struct run *run, const char *warning);

/*
 * Replaces @remarks and all of @run but its warnings. A string that has not
 * changed keeps its address. Returns NULL, or what is wrong with @text.
 */
const char *run_from_json(struct run *run, struct run_remarks *remarks, const char *text,
			  size_t size);

#endif
