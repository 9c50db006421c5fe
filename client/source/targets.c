// SPDX-License-Identifier: GPL-2.0
#include "source/targets.h"

#include <string.h>

#include "kernel_names/prototypes.h"
#include "model/arguments.h"
#include "source/describe.h"

struct known_target {
	struct samptrace_target_state state;
	bool is_current; /* the module still had it when it was last asked */
	GHashTable *enums[SAMPTRACE_MAX_ARGUMENTS];
};

static void known_free(void *data)
{
	struct known_target *known = data;

	for (size_t i = 0; i < G_N_ELEMENTS(known->enums); i++)
		g_clear_pointer(&known->enums[i], g_hash_table_unref);
	g_free(known);
}

/* As the func probe's other records have it, which is without a module. */
static const char *name_of(const struct samptrace_target *target)
{
	const char *colon = strchr(target->name, ':');

	return colon && target->probe == SAMPTRACE_PROBE_FUNC ? colon + 1 : target->name;
}

static struct known_target *known_new(const struct samptrace_target_state *state,
				      struct btf_index *btf)
{
	struct known_target *known = g_new0(struct known_target, 1);
	const struct samptrace_target *target = &state->target;

	/* A module that has been loaded again may number them otherwise. */
	for (size_t i = 0; i < target->count && !(state->flags & SAMPTRACE_TARGET_GONE); i++) {
		if (target->arguments[i].format == SAMPTRACE_FORMAT_ENUM)
			known->enums[i] = enum_names(btf, target, target->arguments[i].name);
	}
	return known;
}

static struct run_argument describe_argument(const struct samptrace_argument *argument,
					     uint64_t large)
{
	struct run_argument about = {
		g_intern_string(argument->name),
		.is_key = argument->flags & SAMPTRACE_ARGUMENT_KEY,
		.is_number = argument->format <= SAMPTRACE_FORMAT_ENUM,
	};

	if (!about.is_number)
		return about;
	about.bound = argument->flags & SAMPTRACE_ARGUMENT_SIGNED ?
			      BIT(argument->bits - 1) :
			      UINT64_MAX >> (64 - argument->bits);
	about.is_watched = large && (argument->flags & SAMPTRACE_ARGUMENT_SUMMED);
	if (about.is_watched)
		about.bound = MIN(about.bound, large);
	return about;
}

/* The scheduler has these tracepoints in the code that keeps its statistics. */
static bool lacks_schedstats(const char *name)
{
	g_autofree char *setting = NULL;

	return g_str_has_prefix(name, "sched:sched_stat_") && !g_str_has_suffix(name, "runtime") &&
	       g_file_get_contents("/proc/sys/kernel/sched_schedstats", &setting, NULL, NULL) &&
	       *setting == '0';
}

static void tell_run(struct run *run, const struct known_target *known)
{
	const struct samptrace_target_state *state = &known->state;
	const struct samptrace_target *target = &state->target;
	struct run_target about = {
		g_intern_string(name_of(target)), target->probe,
		.timed = target->timing,	  .has_failures = target->timing > SAMPTRACE_TIMED,
		.count = target->count,
	};

	if (state->rate) {
		about.max_rate = MAX(state->max_rate, known->is_current ? 1 : state->rate);
		run_probe_add(&run->probes[target->probe], state->rate,
			      MAX(state->rate, about.max_rate));
	}
	for (size_t i = 0; i < target->count; i++)
		about.arguments[i] = describe_argument(&target->arguments[i],
						       known->is_current ? state->large : 0);
	run_add_target(run, &about);
	if (lacks_schedstats(target->name))
		run_warn(
			run,
			"%s does not fire while the scheduler keeps no statistics; run 'sysctl kernel.sched_schedstats=1'",
			target->name);
	if (state->flags & SAMPTRACE_TARGET_GONE)
		run_warn(run, "%s was disarmed when its module was unloaded", target->name);
	else if (!(state->flags & SAMPTRACE_TARGET_WATCHED) &&
		 state->duration + NS_PER_SECOND < run->duration / 100 * 95)
		run_warn(run, PART_OF_THE_TIME);
}

static int by_id(gconstpointer a, gconstpointer b)
{
	const struct known_target *x = a, *y = b;

	return (x->state.id > y->state.id) - (x->state.id < y->state.id);
}

static void take_states(struct resolver *resolver, const GByteArray *records, uint64_t probes,
			bool in_watch)
{
	bool is_first = !resolver->targets;
	const struct samptrace_header *record;
	struct run unheeded = { 0 };
	struct btf_index *btf = btf_index_new("", &unheeded);
	size_t offset = 0;

	if (is_first)
		resolver->targets = g_hash_table_new_full(NULL, NULL, NULL, known_free);
	while ((record = next_record(records, &offset))) {
		const struct samptrace_target_state *state = (const void *)record;
		void *id = GUINT_TO_POINTER(state->id);
		struct known_target *known;

		if (is_first && (probes & BIT(state->target.probe)) &&
		    !!(state->flags & SAMPTRACE_TARGET_WATCHED) == in_watch)
			g_hash_table_insert(resolver->targets, id, known_new(state, btf));
		known = g_hash_table_lookup(resolver->targets, id);
		if (known) {
			known->state = *state;
			known->is_current = true;
		}
	}
	btf_index_free(btf);
	run_clear(&unheeded);
}

void take_targets(struct resolver *resolver, const GByteArray *records, uint64_t probes,
		  bool in_watch)
{
	g_autoptr(GList) all = NULL;

	if (!(probes & TARGET_PROBES))
		return;
	take_states(resolver, records, probes, in_watch);
	g_clear_pointer(&resolver->run->targets, g_array_unref);
	all = g_list_sort(g_hash_table_get_values(resolver->targets), by_id);
	for (GList *each = all; each; each = each->next) {
		tell_run(resolver->run, each->data);
		((struct known_target *)each->data)->is_current = false;
	}
}

bool learn_targets(struct resolver *resolver, struct module *module, uint64_t probes, bool in_watch,
		   GError **error)
{
	g_autoptr(GByteArray) records = g_byte_array_new();
	bool ok = !(probes & TARGET_PROBES) ||
		  module_dump(module, SAMPTRACE_CMD_GET_TARGETS, records, error);

	/* Without an answer, what is known is out of date. */
	take_targets(resolver, records, probes, in_watch);
	return ok;
}

/* In the totals, the code of a module that has gone is known by a small number. */
static const char *symbol_at(struct resolver *resolver, uint64_t address, bool in_totals)
{
	const struct frame *frame;

	if (address <= (in_totals ? UINT32_MAX : INT64_MAX))
		return "";
	frame = frame_get(kernel_frame(resolver->kernel, address + 1));
	return frame->flags & FRAME_MARKER ? "" : string_get(frame->function);
}

/* Returns its number. */
static uint64_t append_value(struct resolver *resolver, GString *list,
			     const struct samptrace_argument *argument, GHashTable *names,
			     uint64_t number, bool in_totals)
{
	const char *name = names ? g_hash_table_lookup(names, GSIZE_TO_POINTER(number)) : NULL;

	if (argument->format <= SAMPTRACE_FORMAT_ENUM) {
		arguments_append(list, argument->name,
				 argument->flags & SAMPTRACE_ARGUMENT_SIGNED ? ARGUMENT_SIGNED :
									       ARGUMENT_UNSIGNED,
				 name ?: "");
		return number;
	}
	name = argument->format == SAMPTRACE_FORMAT_CODE ? symbol_at(resolver, number, in_totals) :
							   "";
	arguments_append(list, argument->name, ARGUMENT_ADDRESS, name);
	return resolver->hides_addresses && number > INT64_MAX ? disguise(resolver, number) :
								 number;
}

static void append_text(GString *list, const char *name, const char *text)
{
	bool is_cut = strnlen(text, SAMPTRACE_TEXT_SIZE) == SAMPTRACE_TEXT_SIZE;
	g_autofree char *whole =
		g_strdup_printf("%.*s%s", SAMPTRACE_TEXT_SIZE, text, is_cut ? "..." : "");

	arguments_append(list, name, ARGUMENT_TEXT, whole);
}

const struct samptrace_target *set_target(struct resolver *resolver, uint32_t id,
					  const struct samptrace_values *values, bool in_totals,
					  struct event *event)
{
	const struct known_target *known =
		resolver->targets ? g_hash_table_lookup(resolver->targets, GUINT_TO_POINTER(id)) :
				    NULL;
	const struct samptrace_target *target = known ? &known->state.target : NULL;
	g_autoptr(GString) list = g_string_new(NULL);
	const char *summed = NULL;
	size_t count = 0, texts = 0;

	if (!target)
		return NULL;
	for (size_t i = 0; i < target->count; i++) {
		const struct samptrace_argument *argument = &target->arguments[i];

		texts += argument->format == SAMPTRACE_FORMAT_TEXT;
		if (in_totals && (argument->flags & SAMPTRACE_ARGUMENT_SUMMED))
			summed = argument->name;
		if (in_totals && !(argument->flags & SAMPTRACE_ARGUMENT_KEY))
			continue;
		if (!values || (values->unreadable & BIT(i)))
			arguments_append(list, argument->name,
					 values ? ARGUMENT_UNREADABLE : ARGUMENT_OVERFLOW, "");
		else if (argument->format == SAMPTRACE_FORMAT_TEXT)
			append_text(list, argument->name, values->texts[texts - 1]);
		else
			event->numbers[count] =
				append_value(resolver, list, argument, known->enums[i],
					     values->numbers[i], in_totals);
		count++;
	}
	if (summed)
		arguments_append(g_string_append(list, SUMMED_MARK), summed, ARGUMENT_TEXT, "");
	event->name = string_id(name_of(target));
	event->arguments = list->len ? string_id(list->str) : 0;
	return target;
}
