// SPDX-License-Identifier: GPL-2.0
#include "recording/run_json.h"

#include <json.h>

#include "arch/arch.h"
#include "recording/format.h"

/* JSON takes up to 6 bytes for one. Targets and warnings share this, which leaves room for 9 strings. */
#define MAX_TEXT_LENGTH 2048
#define ESCAPED_SIZE(length) (6 * (length) + 3)
#define LISTS_SIZE (MAX_RUN_SIZE / 2)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free);

enum member_type {
	MEMBER_STRING,
	MEMBER_INTERNED,
	MEMBER_BOOL,
	MEMBER_U32,
	MEMBER_U64,
	MEMBER_S64,
};

struct member {
	const char *key;
	size_t offset;
	enum member_type type;
};

/* clang-format off */
#define MEMBER(owner, key, name)                                                    \
	{ key, offsetof(struct owner, name),                                        \
	  _Generic(((struct owner *)0)->name, char *: MEMBER_STRING, bool: MEMBER_BOOL, \
		   const char *: MEMBER_INTERNED,                                        \
		   uint32_t: MEMBER_U32, uint64_t: MEMBER_U64, int64_t: MEMBER_S64) }
/* clang-format on */

/* A key never changes its meaning. Older recordings give a new member as 0 or NULL. */
static const struct member run_members[] = {
	MEMBER(run, "host", host),
	MEMBER(run, "kernel", kernel),
	MEMBER(run, "architecture", architecture),
	MEMBER(run, "page_size", page_size),
	MEMBER(run, "release", release),
	MEMBER(run, "scope", scope),
	MEMBER(run, "started", started),
	MEMBER(run, "started_ns", started_ns),
	MEMBER(run, "duration_ns", duration),
	MEMBER(run, "cpus", cpus),
	MEMBER(run, "produced", produced),
	MEMBER(run, "records", records),
	MEMBER(run, "dropped", dropped),
	MEMBER(run, "missed", missed),
	MEMBER(run, "unseen", unseen),
	MEMBER(run, "stacks_shed", stacks_shed),
	MEMBER(run, "command_hash", command_hash),
	MEMBER(run, "command_failed", command_failed),
	MEMBER(run, "has_usage", has_usage),
	MEMBER(run, "tasks_started", tasks_started),
	MEMBER(run, "cpu_time_ns", cpu_time),
	MEMBER(run, "cpu_time_is_commands", cpu_time_is_commands),
	MEMBER(run, "sample_stacks", sample_stacks),
	MEMBER(run, "slow_maps", slow_maps),
	MEMBER(run, "waits_only", waits_only),
	MEMBER(run, "waits_only_reason", waits_only_reason),
	MEMBER(run, "trigger", trigger),
	MEMBER(run, "trigger_ns", trigger_time),
	{ NULL },
};

static const struct member probe_members[] = {
	MEMBER(run_probe, "min_rate", min_rate),
	MEMBER(run_probe, "max_rate", max_rate),
	{ NULL },
};

static const struct member target_members[] = {
	MEMBER(run_target, "name", name),
	MEMBER(run_target, "probe", probe),
	MEMBER(run_target, "max_rate", max_rate),
	MEMBER(run_target, "timed", timed),
	MEMBER(run_target, "failures", has_failures),
	{ NULL },
};

/* Each byte becomes the character of that number, so that any bytes make valid JSON. */
static json_object *encode_text(const char *text)
{
	g_autoptr(GString) wide = g_string_new(NULL);
	size_t length = strlen(text);
	size_t kept = length > MAX_TEXT_LENGTH ? MAX_TEXT_LENGTH - 3 : length;

	for (size_t i = 0; i < kept; i++)
		g_string_append_unichar(wide, (unsigned char)text[i]);
	if (kept < length)
		g_string_append(wide, "...");
	return json_object_new_string(wide->str);
}

static json_object *encode_member(enum member_type type, const void *value)
{
	switch (type) {
	case MEMBER_STRING:
	case MEMBER_INTERNED:
		return *(char *const *)value ? encode_text(*(char *const *)value) : NULL;
	case MEMBER_BOOL:
		return json_object_new_boolean(*(const bool *)value);
	case MEMBER_U32:
		return json_object_new_uint64(*(const uint32_t *)value);
	case MEMBER_U64:
		return json_object_new_uint64(*(const uint64_t *)value);
	default:
		return json_object_new_int64(*(const int64_t *)value);
	}
}

static json_object *encode_members(const struct member *member, const void *owner)
{
	json_object *object = json_object_new_object();

	for (; member->key; member++)
		json_object_object_add(
			object, member->key,
			encode_member(member->type, (const char *)owner + member->offset));
	return object;
}

static json_object *encode_probes(const struct run *run)
{
	static const struct run_probe idle;
	json_object *array = json_object_new_array();

	for (int id = 0; id < SAMPTRACE_PROBES; id++) {
		json_object *probe;

		/* Older readers would warn of a probe that they do not know. */
		if (!memcmp(&run->probes[id], &idle, sizeof(idle)))
			continue;
		probe = encode_members(probe_members, &run->probes[id]);
		json_object_object_add(probe, "id", json_object_new_int(id));
		json_object_array_add(array, probe);
	}
	return array;
}

/* There may be 1,600 of these, so they are brief: a name, a bound, and a letter for each flag. */
static json_object *encode_argument(const struct run_argument *argument)
{
	g_autofree char *flags =
		g_strconcat(argument->is_key ? "k" : "", argument->is_number ? "n" : "",
			    argument->is_watched ? "w" : "", NULL);
	json_object *array = json_object_new_array();

	json_object_array_add(array, encode_text(argument->name));
	json_object_array_add(array, json_object_new_uint64(argument->bound));
	json_object_array_add(array, json_object_new_string(flags));
	return array;
}

static json_object *encode_targets(const struct run *run)
{
	json_object *array = json_object_new_array();
	const struct run_target *target;

	for_each_run_target(target, run, ALL_PROBES, NULL) {
		json_object *object = encode_members(target_members, target);
		json_object *arguments = json_object_new_array();

		for (size_t i = 0; i < target->count; i++)
			json_object_array_add(arguments, encode_argument(&target->arguments[i]));
		json_object_object_add(object, "arguments", arguments);
		json_object_array_add(array, object);
	}
	return array;
}

static json_object *encode_warnings(const struct run *run, const char *another, size_t size)
{
	const GPtrArray *warnings = run->warnings;
	g_autofree char *note = run_note(run);
	json_object *array = json_object_new_array();

	if (another)
		json_object_array_add(array, encode_text(another));
	/* For readers that do not know waits_only, and would take the waits for all acquisitions. */
	if (note)
		json_object_array_add(array, encode_text(note));
	for (unsigned int i = 0; warnings && i < warnings->len; i++) {
		size += ESCAPED_SIZE(strnlen(warnings->pdata[i], MAX_TEXT_LENGTH));
		if (size > LISTS_SIZE || json_object_array_length(array) == MAX_RUN_WARNINGS - 1) {
			g_autofree char *rest = g_strdup_printf(
				"further warnings (%u) found no room in the recording",
				warnings->len - i);

			json_object_array_add(array, encode_text(rest));
			break;
		}
		json_object_array_add(array, encode_text(warnings->pdata[i]));
	}
	return array;
}

char *run_to_json(const struct run *run, const char *warning)
{
	g_autoptr(json_object) object = encode_members(run_members, run);
	size_t size = 0;

	json_object_object_add(object, "probes", encode_probes(run));
	if (run->targets) {
		json_object *targets = encode_targets(run);

		json_object_to_json_string_length(targets, JSON_C_TO_STRING_PLAIN, &size);
		json_object_object_add(object, "targets", targets);
	}
	json_object_object_add(object, "warnings", encode_warnings(run, warning, size));
	if (size > LISTS_SIZE)
		return NULL;
	return g_strdup(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
}

/* Returns NULL unless @value is a string of the characters 1 to 255. */
static char *decode_text(json_object *value)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *wide = json_object_get_string(value);

	if (!json_object_is_type(value, json_type_string) ||
	    !g_utf8_validate_len(wide, json_object_get_string_len(value), NULL))
		return NULL;
	for (; *wide; wide = g_utf8_next_char(wide)) {
		if (g_utf8_get_char(wide) > UINT8_MAX)
			return NULL;
		g_string_append_c(text, g_utf8_get_char(wide));
	}
	return g_string_free(g_steal_pointer(&text), false);
}

static bool decode_string(json_object *value, char **to)
{
	g_autofree char *text = value ? decode_text(value) : NULL;

	if (value && !text)
		return false;
	if (g_strcmp0(*to, text)) {
		g_free(*to);
		*to = g_steal_pointer(&text);
	}
	return true;
}

static bool decode_name(json_object *value, const char **to)
{
	g_autofree char *text = value ? decode_text(value) : NULL;

	*to = g_intern_string(text);
	return text;
}

static bool is_absent_or(const json_object *value, json_type type)
{
	return !value || json_object_is_type(value, type);
}

static bool is_unsigned(const json_object *value, uint64_t max)
{
	return is_absent_or(value, json_type_int) && json_object_get_int64(value) >= 0 &&
	       json_object_get_uint64(value) <= max;
}

/* json-c gives 0 for a value that is absent. */
static bool decode_member(enum member_type type, json_object *value, void *to)
{
	switch (type) {
	case MEMBER_STRING:
		return decode_string(value, to);
	case MEMBER_INTERNED:
		return decode_name(value, to);
	case MEMBER_BOOL:
		*(bool *)to = json_object_get_boolean(value);
		return is_absent_or(value, json_type_boolean);
	case MEMBER_U32:
		if (!is_unsigned(value, UINT32_MAX))
			return false;
		*(uint32_t *)to = json_object_get_uint64(value);
		return true;
	case MEMBER_U64:
		if (!is_unsigned(value, UINT64_MAX))
			return false;
		*(uint64_t *)to = json_object_get_uint64(value);
		return true;
	default:
		if (!is_absent_or(value, json_type_int))
			return false;
		*(int64_t *)to = json_object_get_int64(value);
		return true;
	}
}

static bool decode_members(const struct member *member, json_object *object, void *owner)
{
	for (; member->key; member++) {
		if (!decode_member(member->type, json_object_object_get(object, member->key),
				   (char *)owner + member->offset))
			return false;
	}
	return true;
}

static bool decode_probes(json_object *array, struct run *run, bool *unknown)
{
	memset(run->probes, 0, sizeof(run->probes));
	*unknown = false;
	if (!is_absent_or(array, json_type_array))
		return false;
	for (size_t i = 0; array && i < json_object_array_length(array); i++) {
		json_object *probe = json_object_array_get_idx(array, i);
		const json_object *id = json_object_object_get(probe, "id");

		if (!id || !is_unsigned(id, UINT32_MAX))
			return false;
		if (json_object_get_uint64(id) >= SAMPTRACE_PROBES)
			*unknown = true;
		else if (!decode_members(probe_members, probe,
					 &run->probes[json_object_get_uint64(id)]))
			return false;
	}
	return true;
}

static bool decode_argument(json_object *array, struct run_argument *argument)
{
	const char *flags;

	if (!json_object_is_type(array, json_type_array) ||
	    !decode_name(json_object_array_get_idx(array, 0), &argument->name) ||
	    !decode_member(MEMBER_U64, json_object_array_get_idx(array, 1), &argument->bound) ||
	    !decode_name(json_object_array_get_idx(array, 2), &flags))
		return false;
	argument->is_key = strchr(flags, 'k');
	argument->is_number = strchr(flags, 'n');
	argument->is_watched = strchr(flags, 'w');
	return true;
}

static bool decode_targets(json_object *array, struct run *run)
{
	g_clear_pointer(&run->targets, g_array_unref);
	if (!is_absent_or(array, json_type_array))
		return false;
	for (size_t i = 0; array && i < json_object_array_length(array); i++) {
		json_object *object = json_object_array_get_idx(array, i);
		json_object *arguments = json_object_object_get(object, "arguments");
		struct run_target target = { 0 };

		if (!decode_members(target_members, object, &target) ||
		    !json_object_is_type(arguments, json_type_array))
			return false;
		target.count = MIN(json_object_array_length(arguments), SAMPTRACE_MAX_ARGUMENTS);
		for (size_t j = 0; j < target.count; j++) {
			if (!decode_argument(json_object_array_get_idx(arguments, j),
					     &target.arguments[j]))
				return false;
		}
		if (target.probe < SAMPTRACE_PROBES)
			run_add_target(run, &target);
	}
	return true;
}

static bool decode_warnings(json_object *array, GPtrArray *warnings)
{
	g_ptr_array_set_size(warnings, 0);
	if (!is_absent_or(array, json_type_array))
		return false;
	for (size_t i = 0; array && i < json_object_array_length(array); i++) {
		char *text = i < MAX_RUN_WARNINGS ?
				     decode_text(json_object_array_get_idx(array, i)) :
				     NULL;

		if (!text)
			return false;
		g_ptr_array_add(warnings, text);
	}
	return true;
}

static void drop_note(const struct run *run, GPtrArray *warnings)
{
	g_autofree char *note = run_note(run);
	unsigned int index;

	if (note && g_ptr_array_find_with_equal_func(warnings, note, g_str_equal, &index))
		g_ptr_array_remove_index(warnings, index);
}

/* Older recordings have these facts only as warnings, in words that can no longer change. */
static void learn_from_warnings(struct run *run, const GPtrArray *warnings)
{
	for (unsigned int i = 0; i < warnings->len; i++) {
		const char *text = warnings->pdata[i];

		run->stacks_shed |= g_str_has_prefix(text, "some user stacks were left out");
		run->command_failed |= *text == '\'' && (strstr(text, "' exited with status ") ||
							 strstr(text, "' was ended by signal "));
	}
}

const char *run_from_json(struct run *run, struct run_remarks *remarks, const char *text,
			  size_t size)
{
	g_autoptr(json_tokener) tokener = json_tokener_new();
	g_autoptr(json_object) object = NULL;

	if (size > MAX_RUN_SIZE)
		return "a checkpoint is larger than the format allows";
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	object = json_tokener_parse_ex(tokener, text, size);
	if (!json_object_is_type(object, json_type_object) ||
	    json_tokener_get_parse_end(tokener) != size)
		return "a checkpoint is not a JSON object";
	if (!decode_members(run_members, object, run))
		return "a field of a checkpoint has an impossible value";
	if (!decode_probes(json_object_object_get(object, "probes"), run, &remarks->unknown_probes))
		return "the probes of a checkpoint are malformed";
	if (!decode_targets(json_object_object_get(object, "targets"), run))
		return "the targets of a checkpoint are malformed";
	if (!decode_warnings(json_object_object_get(object, "warnings"), remarks->warnings))
		return "the warnings of a checkpoint are malformed or too many";
	drop_note(run, remarks->warnings);
	if (!json_object_object_get(object, "command_failed"))
		learn_from_warnings(run, remarks->warnings);
	/* Those that do not say are from release 0.1.0. */
	run->architecture = run->architecture ?: g_strdup(arch_x86_64.name);
	run->page_size = run->page_size ?: 4096;
	return NULL;
}
