/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a samptrace.ko to load, and reads what it says of itself. */
#ifndef MACHINE_MODULE_FILE_H
#define MACHINE_MODULE_FILE_H

#include "machine/files.h"

enum module_place {
	MODULE_INSTALLED,
	MODULE_UNINDEXED, /* installed, but modprobe will not find it */
	MODULE_BUILT, /* in the current directory, or beside the client */
};

struct module_file {
	char *path;
	enum module_place place;
	char *kernel, *version; /* NULL if the file is damaged or unreadable */
	char *signer; /* NULL without a signature; empty if libkmod cannot name the key */
};

/* The first that fits, or else the first of all, or NULL. */
struct module_file *module_file_find(const struct machine *machine);
void module_file_free(struct module_file *file);

typedef struct module_file module_file_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(module_file_t, module_file_free)

/* Whether it was built for the running kernel, and for this client. */
bool module_file_fits(const struct module_file *file, const struct machine *machine);

/* The kernels that have it installed, as "A, B", or NULL. The caller frees it. */
char *module_file_kernels(const struct machine *machine);

#endif
