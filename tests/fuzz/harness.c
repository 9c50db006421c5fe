// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void register_probes(void)
{
	probes_register();
}

#define promise(condition, text)                                                    \
	do {                                                                        \
		if (!(condition)) {                                                 \
			fprintf(stderr, "broken: %s, in:\n%s\n", #condition, text); \
			abort();                                                    \
		}                                                                   \
	} while (0)

struct capture {
	FILE **stream, *original;
	char *text;
	size_t size;
};

static void capture_begin(struct capture *capture, FILE **stream)
{
	*capture = (struct capture){ stream, *stream };
	*stream = open_memstream(&capture->text, &capture->size);
}

static void capture_end(struct capture *capture)
{
	fclose(*capture->stream);
	*capture->stream = capture->original;
}

static void check_printable(const struct capture *capture)
{
	promise(g_utf8_validate_len(capture->text, capture->size, NULL), capture->text);
	for (const char *c = capture->text; *c; c++)
		promise(*c == '\n' || !g_ascii_iscntrl(*c), capture->text);
}

static void check_interval(json_object *row, const char *high_name, double high)
{
	g_autofree char *name = g_strndup(high_name, strlen(high_name) - strlen("_high"));
	g_autofree char *low_name = g_strconcat(name, "_low", NULL);
	double value = json_object_get_double(json_object_object_get(row, name));
	double low = json_object_get_double(json_object_object_get(row, low_name));
	double rounding = fabs(value) * 1e-8;

	promise(low <= value + rounding && value - rounding <= high,
		json_object_to_json_string(row));
}

static void check_row(json_object *row)
{
	json_object_object_foreach(row, name, value) {
		if (json_object_is_type(value, json_type_double))
			promise(isfinite(json_object_get_double(value)),
				json_object_to_json_string(row));
		if (value && g_str_has_suffix(name, "_high"))
			check_interval(row, name, json_object_get_double(value));
	}
}

static void check_json(const struct capture *capture)
{
	json_tokener *tokener = json_tokener_new();
	json_object *document;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	document = json_tokener_parse_ex(tokener, capture->text, (int)capture->size);
	promise(json_object_is_type(document, json_type_object), capture->text);
	json_object_object_foreach(document, name, rows) {
		if (!json_object_is_type(rows, json_type_array) || !strcmp(name, "warnings"))
			continue;
		for (size_t i = 0; i < json_object_array_length(rows); i++)
			check_row(json_object_array_get_idx(rows, i));
	}
	json_object_put(document);
	json_tokener_free(tokener);
}

static bool run_harmlessly(const struct command *command, struct options *options, GError **error)
{
	if (options->help || options->command || options->duration ||
	    options->words->len > command->max_words)
		return true;
	options->output = NULL;
	return command->run(options, error);
}

/* A gate prints its comparison first, whatever it then makes of it. */
static void check_outcome(bool ok, const GError *error, const struct capture *out, bool is_gate)
{
	promise(ok == !error, error ? error->message : "");
	if (ok)
		return;
	promise(strstr(error->message, "; "), error->message);
	promise(!out->size || (is_gate && error->code != EXIT_USAGE), out->text);
}

void run_checked(const struct command *command, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct capture out, errors;
	struct options options;
	bool ok;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	if (command->precheck && !command->precheck(argv, NULL))
		return;
	capture_begin(&out, &stdout);
	capture_begin(&errors, &stderr);
	ok = options_parse(&options, command->option_groups, argv, &error) &&
	     run_harmlessly(command, &options, &error);
	capture_end(&out);
	capture_end(&errors);

	check_outcome(ok, error, &out, options.check);
	check_printable(&errors);
	if (options.format == &text_format)
		check_printable(&out);
	if (options.format == &json_format && out.size)
		check_json(&out);
	options_clear(&options);
	free(out.text);
	free(errors.text);
}
