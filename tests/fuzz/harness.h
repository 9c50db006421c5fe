/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a command inside a fuzzer, and holds it to what is promised for every input. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "cmd/commands.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/*
 * @argv starts with the command's name. Whatever it says, nothing is watched,
 * no program is started and no file is written. A broken promise aborts.
 */
void run_checked(const struct command *command, char **argv);

#endif
