/* SPDX-License-Identifier: GPL-2.0 */
/* The files that describe a machine. Paths are absolute, and are looked for under its root. */
#ifndef MACHINE_FILES_H
#define MACHINE_FILES_H

#include <glib.h>
#include <stdbool.h>

struct machine {
	const char *root; /* "" but in tests */
	const char *release; /* of the running kernel */
};

bool machine_has(const struct machine *machine, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The text, unpacked if it is gzip's, or NULL if it cannot be read. The caller frees it. */
char *machine_read(const struct machine *machine, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Whether the file can be read and has @text in it. */
bool machine_says(const struct machine *machine, const char *path, const char *text);

#endif
