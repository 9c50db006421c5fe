// SPDX-License-Identifier: GPL-2.0
#include "output/profile.h"

#include <zlib.h>

#include "model/names.h"
#include "output/paths.h"
#include "util/intern.h"
#include "util/text.h"

/* What protoc-c makes of profile.proto. */
#include "profile.pb-c.c"

#define GZIP_WINDOW (16 + MAX_WBITS)
#define MEMORY_LEVEL 8
#define ONLY_MAPPING 1

struct profile {
	FILE *out;
	z_stream gzip;
	struct interner strings, functions, locations;
};

static void compress_out(struct profile *profile, uint8_t *data, size_t size, int flush)
{
	uint8_t buffer[16 << 10];

	profile->gzip.next_in = data;
	profile->gzip.avail_in = size;
	do {
		profile->gzip.next_out = buffer;
		profile->gzip.avail_out = sizeof(buffer);
		deflate(&profile->gzip, flush);
		fwrite(buffer, 1, sizeof(buffer) - profile->gzip.avail_out, profile->out);
	} while (!profile->gzip.avail_out);
}

void profile_put(struct profile *profile, const Pprof__Profile *part)
{
	g_autofree uint8_t *packed = g_malloc(pprof__profile__get_packed_size(part) + 1);

	compress_out(profile, packed, pprof__profile__pack(part, packed), Z_NO_FLUSH);
}

/* pprof looks for no binaries if a mapping says that it has all its names. */
static void put_mapping(struct profile *profile)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;

	mapping.id = ONLY_MAPPING;
	mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
	part.n_mapping = 1;
	part.mapping = &mappings;
	profile_put(profile, &part);
}

struct profile *profile_begin(FILE *out)
{
	struct profile *profile = g_new0(struct profile, 1);

	profile->out = out;
	if (deflateInit2(&profile->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
	profile_string(profile, "");
	put_mapping(profile);
	return profile;
}

void profile_end(struct profile *profile)
{
	compress_out(profile, NULL, 0, Z_FINISH);
	deflateEnd(&profile->gzip);
	interner_clear(&profile->strings);
	interner_clear(&profile->functions);
	interner_clear(&profile->locations);
	g_free(profile);
}

/* pprof prints its strings as they are. */
int64_t profile_string(struct profile *profile, const char *text)
{
	g_autofree char *printable = text_printable(text ?: "");
	Pprof__Profile part = PPROF__PROFILE__INIT;
	bool added;
	int64_t number = intern(&profile->strings, printable, strlen(printable), &added)->number;

	part.n_string_table = 1;
	part.string_table = &printable;
	if (added)
		profile_put(profile, &part);
	return number;
}

/* Without a system name, pprof does not try to demangle the name and strip its brackets. */
static uint64_t function_of(struct profile *profile, uint32_t frame)
{
	g_autofree char *name = frame_name(frame);
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
	int64_t key[2];
	bool added;

	key[0] = function.name = profile_string(profile, name);
	key[1] = function.filename = profile_string(profile, string_get(frame_get(frame)->file));
	function.id = intern(&profile->functions, key, sizeof(key), &added)->number + 1;
	part.n_function = 1;
	part.function = &functions;
	if (added)
		profile_put(profile, &part);
	return function.id;
}

uint64_t profile_location(struct profile *profile, uint32_t frame)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	bool added;

	location.id = intern(&profile->locations, &frame, sizeof(frame), &added)->number + 1;
	if (!added)
		return location.id;
	line.function_id = function_of(profile, frame);
	line.line = frame_get(frame)->line;
	location.mapping_id = ONLY_MAPPING;
	location.n_line = 1;
	location.line = &lines;
	part.n_location = 1;
	part.location = &locations;
	profile_put(profile, &part);
	return location.id;
}
