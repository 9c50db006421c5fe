// SPDX-License-Identifier: GPL-2.0
#include "machine/files.h"

#include <string.h>
#include <zlib.h>

static char *locate(const struct machine *machine, const char *format, va_list args)
	__attribute__((format(printf, 2, 0)));

static char *locate(const struct machine *machine, const char *format, va_list args)
{
	g_autofree char *path = g_strdup_vprintf(format, args);

	return g_strconcat(machine->root, path, NULL);
}

bool machine_has(const struct machine *machine, const char *format, ...)
{
	g_autofree char *path = NULL;
	va_list args;

	va_start(args, format);
	path = locate(machine, format, args);
	va_end(args);
	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *read_whole(const char *path)
{
	gzFile file = gzopen(path, "re");
	char buffer[8192];
	GString *text;
	int length;

	if (!file)
		return NULL;
	text = g_string_new(NULL);
	while ((length = gzread(file, buffer, sizeof(buffer))) > 0)
		g_string_append_len(text, buffer, length);
	/* Only closing tells that a packed file was cut short. */
	return g_string_free(text, gzclose(file) != Z_OK || length < 0);
}

char *machine_read(const struct machine *machine, const char *format, ...)
{
	g_autofree char *path = NULL;
	va_list args;

	va_start(args, format);
	path = locate(machine, format, args);
	va_end(args);
	return read_whole(path);
}

bool machine_says(const struct machine *machine, const char *path, const char *text)
{
	g_autofree char *contents = machine_read(machine, "%s", path);

	return contents && strstr(contents, text);
}
