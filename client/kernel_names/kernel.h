/* SPDX-License-Identifier: GPL-2.0 */
/* Names for the running kernel's addresses and locks, each asked for once. */
#ifndef KERNEL_NAMES_KERNEL_H
#define KERNEL_NAMES_KERNEL_H

#include "model/run.h"
#include "transport/module.h"

struct kernel_names;

struct kernel_names *kernel_names_new(struct module *module, struct run *run);
void kernel_names_free(struct kernel_names *names);

/* After a module has come or gone. */
void kernel_names_forget(struct kernel_names *names);
/* For names_forget(). */
void kernel_names_forget_numbers(struct kernel_names *names);

/* These return the numbers of names.h. */
uint32_t kernel_frame(struct kernel_names *names, uint64_t return_address);
uint32_t kernel_stack(struct kernel_names *names, const __u64 *return_addresses, size_t count);
uint32_t kernel_cache(struct kernel_names *names, uint32_t id); /* 0 if it is not known */
uint32_t kernel_lock(struct kernel_names *names, const struct samptrace_lock_key *key);

#endif
