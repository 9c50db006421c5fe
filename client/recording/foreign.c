// SPDX-License-Identifier: GPL-2.0
#include "recording/foreign.h"

#include <glib.h>
#include <stdbool.h>

#include "recording/format.h"

#define OWN_FILE "name a file that 'samptrace-ctl record' wrote"
#define PERF "is a perf.data file, not a samptrace recording; read it with 'perf report'"

static const struct {
	const char *magic;
	const char *description;
} formats[] = {
	{ "PERFILE2", PERF },
	{ "2ELIFREP", PERF },
	{ "PERFFILE", PERF },
	{ "\x17\x08\x44tracing",
	  "is a trace.dat file, not a samptrace recording; read it with 'trace-cmd report'" },
	{ "\x1f\x8b",
	  "is compressed with gzip; if it holds a recording, unpack it with 'gzip -d'" },
	{ "\x28\xb5\x2f\xfd",
	  "is compressed with zstd; if it holds a recording, unpack it with 'zstd -d'" },
	{ "\177ELF", "is an ELF binary, not a samptrace recording; " OWN_FILE },
};

/* The first byte may have been dropped, cut to 7 bits, or made a character of UTF-8 or UTF-16. */
static bool is_mangled(const char *start, size_t size)
{
	static const char wide[] = "S\0A\0M\0P\0T\0R\0C";

	return memmem(start, MIN(size, 3 + strlen(RECORDING_NAME)), RECORDING_NAME,
		      strlen(RECORDING_NAME)) ||
	       memmem(start, size, wide, sizeof(wide) - 1);
}

static bool is_text(const char *start, size_t size)
{
	const char *end;

	for (size_t i = 0; i < size; i++) {
		if (g_ascii_iscntrl(start[i]) && !g_ascii_isspace(start[i]))
			return false;
	}
	/* The sample may stop in the middle of a character. */
	return g_utf8_validate_len(start, size, &end) ||
	       (end > start && g_utf8_get_char_validated(end, start + size - end) == (gunichar)-2);
}

static bool is_json(const char *text, size_t size)
{
	size_t i = 0;

	while (i < size && g_ascii_isspace(text[i]))
		i++;
	return i < size && (text[i] == '{' || text[i] == '[');
}

const char *foreign_describe(const char *start, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		size_t length = strlen(formats[i].magic);

		if (size >= length && !memcmp(start, formats[i].magic, length))
			return formats[i].description;
	}
	if (is_mangled(start, size))
		return "is a recording that was mangled by a transfer in text mode; copy it again, in binary mode";
	if (!is_text(start, size))
		return "is not a samptrace recording; " OWN_FILE;
	if (is_json(start, size))
		return "looks like JSON, not a samptrace recording; " OWN_FILE;
	return "is text, not a samptrace recording; " OWN_FILE;
}
