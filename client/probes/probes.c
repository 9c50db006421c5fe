// SPDX-License-Identifier: GPL-2.0
#include "probes/probes.h"

#include <string.h>

#include "probes/switch/switch.h"

/* A probe that is listed and has no DEFINE_PROBE() does not link. */
#define DECLARE(number, name) extern const struct probe name##_probe;
#define ENTRY(number, name) [number] = &name##_probe,

SAMPTRACE_EACH_PROBE(DECLARE)
const struct probe *const probe_table[] = { SAMPTRACE_EACH_PROBE(ENTRY) };

static struct name_group families[SAMPTRACE_PROBES + 2] = { { "stall", STALL_PROBES } };

void probes_register(void)
{
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		const struct probe *probe = probe_table[id];
		struct name_group *family = families;

		for (const struct event_kind *kind = probe->kinds; kind->number; kind++)
			event_kind_register(kind, BIT(id));
		for (const struct decoder *decoder = probe->decoders; decoder->type; decoder++)
			decoder_register(decoder);
		view_register(probe->view, BIT(id));
		if (probe->joint_view)
			view_register(probe->joint_view, BIT(id));

		while (family->name && g_strcmp0(family->name, probe->family))
			family++;
		if (probe->family)
			*family = (struct name_group){ probe->family, family->members | BIT(id) };
	}
}

uint64_t with_needed_probes(uint64_t probes)
{
	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		if ((probes & BIT(id)) && !(probes & probe_table[id]->needs))
			probes |= probe_table[id]->needs;
	}
	return probes;
}

int probe_with_target(uint64_t probes, enum probe_target target)
{
	for (int id = 0; id < SAMPTRACE_PROBES; id++) {
		if ((probes & BIT(id)) && probe_table[id]->target == target)
			return id;
	}
	return -1;
}

GPtrArray **names_for(struct watch_request *request, const struct probe *probe)
{
	return probe->target == TARGET_FUNCTIONS ? &request->functions : &request->tracepoints;
}

static bool add_name(size_t id, const char *given, struct watch_request *named, GError **error)
{
	bool is_function = probe_table[id]->target == TARGET_FUNCTIONS;
	GPtrArray *names = named ? *names_for(named, probe_table[id]) : NULL;
	g_autofree char *name = g_strdup(given);
	char *slash = strchr(name, '/');

	/* Tracefs has a tracepoint as a path. */
	if (!is_function && slash && slash < strchrnul(name, '@'))
		*slash = ':';
	if (!*name || *name == '@' || strlen(name) > SAMPTRACE_MAX_FUNCTION_NAME)
		return fail_usage(error,
				  "%s: needs a name of 1 to %d characters; write it like %s:%s",
				  probe_names[id], SAMPTRACE_MAX_FUNCTION_NAME, probe_names[id],
				  is_function ? "vfs_read" : "skb:kfree_skb");
	if (is_function && strchr(name, '@'))
		return fail_usage(error,
				  "functions share one rate, so %s cannot have its own; drop the @",
				  name);
	if (names && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
		g_ptr_array_add(names, g_steal_pointer(&name));
	return !names || !is_function || names->len <= SAMPTRACE_MAX_FUNCTIONS ||
	       fail_usage(error, "at most %d functions can be probed at once; name fewer",
			  SAMPTRACE_MAX_FUNCTIONS);
}

static bool parse_probe(const char *text, uint64_t *probes, struct watch_request *named,
			GError **error)
{
	static const struct name_set set = { "probe", probe_names, SAMPTRACE_PROBES, families };

	for (size_t id = 0; id < SAMPTRACE_PROBES; id++) {
		size_t length = strlen(probe_names[id]);

		if (takes_names(probe_table[id]) &&
		    !g_ascii_strncasecmp(text, probe_names[id], length) && text[length] == ':') {
			*probes |= BIT(id);
			return add_name(id, text + length + 1, named, error);
		}
	}
	if (parse_set(&set, text, probes, strchr(text, ':') ? NULL : error))
		return true;
	return strchr(text, ':') &&
	       fail_usage(
		       error,
		       "there is no probe '%s'; write a tracepoint like tracepoint:skb:kfree_skb, and a function like func:vfs_read",
		       text);
}

bool parse_probes(const char *text, uint64_t *probes, struct watch_request *named, GError **error)
{
	g_auto(GStrv) items = parse_list("probe", text, error);

	for (char **item = items; item && *item; item++) {
		if (!parse_probe(*item, probes, named, error))
			return false;
	}
	return items;
}

uint64_t probes_named_singly(const char *text)
{
	g_auto(GStrv) items = parse_list("probe", text, NULL);
	uint64_t named = 0;

	for (char **item = items; item && *item; item++) {
		uint64_t probes = 0;

		if (parse_probe(*item, &probes, NULL, NULL) && !(probes & (probes - 1)))
			named |= probes;
	}
	return named;
}
