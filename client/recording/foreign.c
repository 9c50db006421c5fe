// SPDX-License-Identifier: GPL-2.0
#include "recording/foreign.h"

#include <glib.h>
#include <stdbool.h>

#include "recording/format.h"

#define OWN_FILE "name a file that 'samptrace-ctl record' wrote"
#define TAR_MAGIC_OFFSET 257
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
	{ "\xfd"
	  "7zXZ",
	  "is compressed with xz; if it holds a recording, unpack it with 'xz -d'" },
	{ "BZh", "is compressed with bzip2; if it holds a recording, unpack it with 'bzip2 -d'" },
	{ "PK\3\4", "is a zip archive; if it holds a recording, unpack it with 'unzip'" },
	{ "iVNBTVBUUkMNChoK", "is a recording in base64; decode it with 'base64 -d'" },
	{ "version https://git-lfs", "is a Git LFS pointer; fetch the file with 'git lfs pull'" },
	{ "\177ELF", "is an ELF binary, not a samptrace recording; " OWN_FILE },
};

/*
 * The first byte may have been dropped, cut to 7 bits, or made a character of
 * UTF-8 or UTF-16, perhaps after a byte-order mark.
 */
static bool is_mangled(const char *start, size_t size)
{
	static const char wide[] = "S\0A\0M\0P\0T\0R\0C";

	return memmem(start, MIN(size, 6 + strlen(RECORDING_NAME)), RECORDING_NAME,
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

static bool has_at(const char *start, size_t size, size_t offset, const char *magic)
{
	return size >= offset + strlen(magic) && !memcmp(start + offset, magic, strlen(magic));
}

static const char *describe_known(const char *start, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (has_at(start, size, 0, formats[i].magic))
			return formats[i].description;
	}
	if (has_at(start, size, TAR_MAGIC_OFFSET, "ustar"))
		return "is a tar archive; if it holds a recording, unpack it with 'tar -xf'";
	return NULL;
}

static const char *describe_unknown(const char *start, size_t size)
{
	if (is_mangled(start, size))
		return "is a recording that was mangled by a transfer in text mode; copy it again, in binary mode";
	if (!is_text(start, size))
		return "is not a samptrace recording; " OWN_FILE;
	if (is_json(start, size))
		return "looks like JSON, not a samptrace recording; " OWN_FILE;
	return "is text, not a samptrace recording; " OWN_FILE;
}

/* The checksum tells a true header from one in which 0x89 became the end of a character. */
static const char *find_header(const char *start, size_t size)
{
	const char *magic = memmem(start, size, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
	struct file_header header;

	if (!magic || magic + sizeof(header) > start + size)
		return NULL;
	memcpy(&header, magic, sizeof(header));
	return header.checksum == header_checksum(&header) ? magic : NULL;
}

char *foreign_describe(const char *start, size_t size)
{
	const char *known = describe_known(start, size);
	const char *header = find_header(start, size);

	/* A login's greeting gets there in "ssh HOST samptrace-ctl record -o - >FILE". */
	if (!known && header)
		return g_strdup_printf(
			"has other data before the recording; remove it with 'tail -c +%td'",
			header - start + 1);
	return g_strdup(known ?: describe_unknown(start, size));
}
