/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MACHINE_DIAGNOSE_H
#define MACHINE_DIAGNOSE_H

#include "model/run.h"

/*
 * Gives @run a warning for each thing that the machine lacks, with its cure, in
 * the order in which to see to them. It only reads, and needs no privileges.
 *
 * @error is what came of asking the module, and holds NULL if that answered. If
 * the module is not loaded, it is replaced with one that says how to load it here.
 * @root is "" but in tests.
 */
void diagnose_machine(const char *root, struct run *run, GError **error);

#endif
