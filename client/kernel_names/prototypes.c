// SPDX-License-Identifier: GPL-2.0
#include "kernel_names/prototypes.h"

#include <string.h>

#include "model/arguments.h"

/* Older headers lack it. Its members are a name and two halves of a value. */
#define KIND_ENUM64 19
#define MAX_LISTED 16

/* How far a path has got. With no step so far, the value is in the parameter itself. */
struct walk {
	struct btf_index *index;
	const struct samptrace_target *target;
	struct samptrace_argument *argument;
	struct slot at; /* its offset counts from the latest pointer */
	GString *path;
};

static const struct btf_type *plain_type(const struct slot *slot)
{
	return btf_ref_resolve(slot->btf, slot->type).type;
}

static bool is_enum(const struct btf_type *type)
{
	return btf_is_enum(type) || btf_kind(type) == KIND_ENUM64;
}

static bool is_function(const struct samptrace_target *target)
{
	return target->probe == SAMPTRACE_PROBE_FUNC;
}

static struct btf_ref find_one(struct btf_index *index, const char *module, int kind,
			       const char *name)
{
	g_autoptr(GArray) refs = btf_refs_new();

	btf_index_by_name(index, *module ? module : NULL, kind, name, refs);
	return refs->len == 1 ? g_array_index(refs, struct btf_ref, 0) : (struct btf_ref){ 0 };
}

/* A tracepoint has no prototype of its own. These functions have its parameters after one more. */
static struct btf_ref find_prototype(struct btf_index *index, const struct samptrace_target *target)
{
	static const char *const of_tracepoint[] = { "__traceiter_", "__probestub_", "__bpf_trace_",
						     NULL };
	static const char *const of_function[] = { "", NULL };
	const char *colon = strchr(target->name, ':');

	for (const char *const *prefix = is_function(target) ? of_function : of_tracepoint; *prefix;
	     prefix++) {
		g_autofree char *name =
			g_strconcat(*prefix, colon ? colon + 1 : target->name, NULL);
		struct btf_ref function = find_one(index, target->module, BTF_KIND_FUNC, name);

		if (function.type)
			return (struct btf_ref){
				function.btf, btf__type_by_id(function.btf, function.type->type)
			};
	}
	return (struct btf_ref){ 0 };
}

static GArray *parameters_of(struct btf_index *index, const struct samptrace_target *target,
			     GError **error)
{
	struct btf_ref prototype = find_prototype(index, target);
	const char *module = *target->module ? target->module : NULL;
	GArray *slots;

	if (!prototype.type) {
		if (btf_index_has(index, module))
			fail(error,
			     "BTF does not describe %s, so its arguments are unknown; leave them out",
			     target->name);
		else
			fail(error,
			     "the arguments of %s are unknown, as /sys/kernel/btf/%s cannot be read; use a %s that is built with CONFIG_DEBUG_INFO_BTF",
			     target->name, module ?: "vmlinux", module ? "module" : "kernel");
		return NULL;
	}
	slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
	for (int i = !is_function(target); i < btf_vlen(prototype.type); i++) {
		const struct btf_param *parameter = &btf_params(prototype.type)[i];
		struct slot slot = { btf__name_by_offset(prototype.btf, parameter->name_off),
				     prototype.btf, parameter->type };

		if (slot.type)
			g_array_append_val(slots, slot);
	}
	return slots;
}

/* Those of anonymous members count as the structure's own. */
static void add_members(GArray *slots, struct btf_ref owner, uint32_t bit_offset)
{
	for (int i = 0; i < btf_vlen(owner.type); i++) {
		const struct btf_member *member = &btf_members(owner.type)[i];
		struct slot slot = { btf__name_by_offset(owner.btf, member->name_off), owner.btf,
				     member->type,
				     bit_offset + btf_member_bit_offset(owner.type, i),
				     btf_member_bitfield_size(owner.type, i) };

		if (*slot.name)
			g_array_append_val(slots, slot);
		else if (plain_type(&slot) && btf_is_composite(plain_type(&slot)))
			add_members(slots, btf_ref_resolve(slot.btf, slot.type), slot.bit_offset);
	}
}

/* Of the structure that @slot is or points to; none if it is something else. */
static GArray *members_of(const struct walk *walk, const struct slot *slot)
{
	GArray *slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
	struct btf_ref ref = btf_ref_resolve(slot->btf, slot->type);

	if (ref.type && btf_is_ptr(ref.type))
		ref = btf_ref_resolve(ref.btf, ref.type->type);
	/* The file that has the tracepoint may have seen only a declaration. */
	if (ref.type && btf_is_fwd(ref.type)) {
		const char *name = btf_ref_name(ref);

		ref = find_one(walk->index, walk->target->module, BTF_KIND_STRUCT, name);
		ref = ref.type ? ref : find_one(walk->index, "", BTF_KIND_STRUCT, name);
	}
	if (ref.type && btf_is_composite(ref.type))
		add_members(slots, ref, 0);
	return slots;
}

static int find_slot(const GArray *slots, const char *name)
{
	for (size_t i = 0; i < slots->len; i++) {
		if (!strcmp(g_array_index(slots, struct slot, i).name, name))
			return (int)i;
	}
	return -1;
}

/* Other tools show a tracepoint's fields, many of which are members of its parameters. */
static char *suggest(const struct walk *walk, const GArray *slots, const char *name)
{
	g_autofree const char **names = g_new(const char *, slots->len);

	for (size_t i = 0; i < slots->len; i++)
		names[i] = g_array_index(slots, struct slot, i).name;
	for (size_t i = 0; i < slots->len; i++) {
		g_autoptr(GArray) members = members_of(walk, &g_array_index(slots, struct slot, i));

		if (!walk->path->len && find_slot(members, name) >= 0)
			return g_strconcat(names[i], ".", name, NULL);
	}
	return g_strdup(nearest_name(name, names, slots->len));
}

/* "choose from a, b", or where to see them if they are many. */
static char *describe_choices(const struct walk *walk, const GArray *slots)
{
	GString *text = g_string_new(slots->len ? "choose from" : "it has none");

	for (size_t i = 0; i < slots->len; i++)
		g_string_append_printf(text, "%s %s", i ? "," : "",
				       g_array_index(slots, struct slot, i).name);
	if (slots->len > MAX_LISTED)
		g_string_printf(text, "'samptrace-ctl list %s:%s " ARGUMENT_PREFIX "%s' shows them",
				probe_names[walk->target->probe], walk->target->name,
				walk->path->str);
	return g_string_free(text, FALSE);
}

static int choose_slot(const struct walk *walk, const GArray *slots, const char *name,
		       GError **error)
{
	g_autofree char *nearest = NULL, *choices = NULL, *question = NULL;
	const char *path = walk->path->str;
	int found = find_slot(slots, name);

	if (found >= 0)
		return found;
	nearest = suggest(walk, slots, name);
	choices = describe_choices(walk, slots);
	question = nearest ? g_strdup_printf("did you mean " ARGUMENT_PREFIX "%s%s%s? Or ", path,
					     *path ? "." : "", nearest) :
			     g_strdup("");
	if (*path)
		fail_usage(error, ARGUMENT_PREFIX "%s of %s has no member '%s'; %s%s", path,
			   walk->target->name, name, question, choices);
	else
		fail_usage(error, "%s has no argument '%s'; %s%s", walk->target->name, name,
			   question, choices);
	return -1;
}

static bool start_at(struct walk *walk, const char *name, GError **error)
{
	g_autoptr(GArray) slots = parameters_of(walk->index, walk->target, error);
	int most = is_function(walk->target) ? SAMPTRACE_FUNCTION_PARAMETERS :
					       SAMPTRACE_TRACEPOINT_PARAMETERS;
	int index = slots ? choose_slot(walk, slots, name, error) : -1;

	if (index >= most)
		return fail_usage(error,
				  "only the first %d arguments of %s can be read; choose one", most,
				  walk->target->name);
	for (int i = 0; i <= index; i++) {
		walk->at = g_array_index(slots, struct slot, i);
		if (btf__resolve_size(walk->at.btf, walk->at.type) > (int64_t)sizeof(uint64_t))
			return fail_usage(
				error,
				"%s of %s is passed in more than one word; choose an argument before it",
				walk->at.name, walk->target->name);
	}
	walk->argument->index = index;
	return index >= 0;
}

static bool follow_pointer(struct walk *walk, GError **error)
{
	struct samptrace_argument *argument = walk->argument;

	if (argument->steps == SAMPTRACE_MAX_STEPS)
		return fail_usage(error,
				  "an argument can follow at most %d pointers; choose a nearer one",
				  SAMPTRACE_MAX_STEPS);
	if (argument->steps)
		argument->offsets[argument->steps - 1] = walk->at.bit_offset / 8;
	argument->steps++;
	walk->at.bit_offset = 0;
	return true;
}

static void move_to(struct walk *walk, struct slot member)
{
	member.bit_offset += walk->at.bit_offset;
	walk->at = member;
}

static bool enter_member(struct walk *walk, const char *name, GError **error)
{
	g_autoptr(GArray) members = members_of(walk, &walk->at);
	int found = choose_slot(walk, members, name, error);

	if (found < 0 || (btf_is_ptr(plain_type(&walk->at)) && !follow_pointer(walk, error)))
		return false;
	move_to(walk, g_array_index(members, struct slot, found));
	return true;
}

static bool enter_element(struct walk *walk, const char *digits, GError **error)
{
	const struct btf_type *type = plain_type(&walk->at);
	bool is_array = btf_is_array(type);
	uint32_t element = is_array ? btf_array(type)->type : btf_is_ptr(type) ? type->type : 0;
	int64_t size = element ? btf__resolve_size(walk->at.btf, element) : 0;
	uint32_t count = is_array && btf_array(type)->nelems ? btf_array(type)->nelems : UINT16_MAX;
	uint32_t index;

	if (size <= 0)
		return fail_usage(error, ARGUMENT_PREFIX "%s of %s has no elements; drop the [%s]",
				  walk->path->str, walk->target->name, digits);
	if (!parse_number("the index", digits, 0, MIN(count - 1, (1 << 24) / size), &index,
			  error) ||
	    (!is_array && !follow_pointer(walk, error)))
		return false;
	move_to(walk, (struct slot){ "", walk->at.btf, element, index * size * 8 });
	return true;
}

static bool walk_to(struct walk *walk, const char *name, GError **error)
{
	for (const char *at = name; *at;) {
		size_t length = strcspn(at + 1, ".[") + 1, mark = at != name;
		g_autofree char *word = g_strndup(at + mark, length - mark - (*at == '['));

		if (!(at == name ? start_at :
		      *at == '[' ? enter_element :
				   enter_member)(walk, word, error))
			return false;
		g_string_append_len(walk->path, at, (gssize)length);
		at += length;
	}
	return true;
}

/* An atomic_t or a kuid_t is the number in it. */
static void unwrap(struct walk *walk)
{
	while (btf_is_composite(plain_type(&walk->at))) {
		g_autoptr(GArray) members = members_of(walk, &walk->at);

		if (members->len != 1)
			return;
		move_to(walk, g_array_index(members, struct slot, 0));
	}
}

/* A u8 is a number, though it is a char too. */
static bool is_character(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	while (btf_is_mod(type))
		type = btf__type_by_id(btf, type->type);
	return btf_is_int(type) &&
	       g_str_has_suffix(btf__name_by_offset(btf, type->name_off), "char");
}

static bool is_big_endian(const struct slot *slot)
{
	for (const struct btf_type *type = btf__type_by_id(slot->btf, slot->type);
	     btf_is_mod(type) || btf_is_typedef(type);
	     type = btf__type_by_id(slot->btf, type->type)) {
		if (g_str_has_prefix(btf__name_by_offset(slot->btf, type->name_off), "__be"))
			return true;
	}
	return false;
}

/* The kernel passes most addresses of code as a long or a void *, so only their names tell. */
static bool is_code(const struct slot *slot)
{
	static const char *const names[] = { "call_site", "callsite", "caller",	  "fn",
					     "func",	  "function", "ip",	  "location",
					     "pc",	  "handler",  "callback", NULL };
	const struct btf_type *type = plain_type(slot), *pointee = NULL;

	if (btf_is_ptr(type))
		pointee = btf_ref_resolve(slot->btf, type->type).type;
	else if (!btf_is_int(type) || type->size != sizeof(uint64_t))
		return false;
	if (pointee)
		return btf_is_func_proto(pointee);
	return g_strv_contains(names, slot->name) || g_str_has_suffix(slot->name, "_ip");
}

static int64_t enum_value(const struct btf_type *type, int index, uint32_t *name)
{
	const uint32_t *words = (const uint32_t *)(type + 1) + index * (btf_is_enum(type) ? 2 : 3);

	*name = words[0];
	return btf_is_enum(type) ? (int32_t)words[1] :
				   (int64_t)((uint64_t)words[2] << 32 | words[1]);
}

static bool is_signed(const struct btf_type *type)
{
	if (is_enum(type))
		return btf_kflag(type);
	return btf_is_int(type) && (btf_int_encoding(type) & BTF_INT_SIGNED);
}

static bool finish_number(struct walk *walk, const struct btf_type *type)
{
	struct samptrace_argument *argument = walk->argument;
	uint32_t bits = walk->at.bit_size ?: 8 * (btf_is_ptr(type) ? sizeof(uint64_t) : type->size);
	uint32_t shift = argument->steps ? walk->at.bit_offset % 8 : walk->at.bit_offset;

	argument->shift = shift;
	argument->bits = bits;
	argument->size = (shift + bits + 7) / 8;
	argument->format = is_code(&walk->at) ? SAMPTRACE_FORMAT_CODE :
			   btf_is_ptr(type)   ? SAMPTRACE_FORMAT_POINTER :
			   is_enum(type)      ? SAMPTRACE_FORMAT_ENUM :
						SAMPTRACE_FORMAT_NUMBER;
	argument->flags = is_signed(type) ? SAMPTRACE_ARGUMENT_SIGNED : 0;
	if (!walk->at.bit_size && is_big_endian(&walk->at))
		argument->flags |= SAMPTRACE_ARGUMENT_BIG_ENDIAN;
	return shift + bits <= 64;
}

static bool refuse_type(const struct walk *walk, GError **error)
{
	g_autoptr(GArray) members = members_of(walk, &walk->at);
	g_autofree char *type = type_name(walk->at.btf, walk->at.type);
	g_autofree char *choices = describe_choices(walk, members);

	return fail_usage(error, ARGUMENT_PREFIX "%s of %s is a whole %s; %s%s", walk->path->str,
			  walk->target->name, type, members->len ? "add a member: " : "",
			  members->len			      ? choices :
			  btf_is_array(plain_type(&walk->at)) ? "add an index, as in [0]" :
								"choose another");
}

static bool finish(struct walk *walk, GError **error)
{
	struct samptrace_argument *argument = walk->argument;
	const struct btf_type *type;

	unwrap(walk);
	type = plain_type(&walk->at);
	argument->format = SAMPTRACE_FORMAT_TEXT;
	argument->size = SAMPTRACE_TEXT_SIZE;
	if (btf_is_ptr(type) && is_character(walk->at.btf, type->type)) {
		if (!follow_pointer(walk, error))
			return false;
	} else if (btf_is_array(type) && argument->steps &&
		   is_character(walk->at.btf, btf_array(type)->type)) {
		argument->size = MIN(btf_array(type)->nelems ?: UINT32_MAX, SAMPTRACE_TEXT_SIZE);
	} else if (!(btf_is_ptr(type) || btf_is_int(type) || is_enum(type)) ||
		   !finish_number(walk, type)) {
		return refuse_type(walk, error);
	}
	if (argument->steps)
		argument->offsets[argument->steps - 1] = walk->at.bit_offset / 8;
	return true;
}

bool resolve_argument(struct btf_index *index, const struct samptrace_target *target,
		      const char *name, struct samptrace_argument *argument, GError **error)
{
	g_autoptr(GString) path = g_string_new(NULL);
	struct walk walk = { index, target, argument, .path = path };

	memset(argument, 0, sizeof(*argument));
	g_strlcpy(argument->name, name, sizeof(argument->name));
	return walk_to(&walk, name, error) && finish(&walk, error);
}

GArray *list_slots(struct btf_index *index, const struct samptrace_target *target, const char *name,
		   GError **error)
{
	g_autoptr(GString) path = g_string_new(NULL);
	struct samptrace_argument unused = {};
	struct walk walk = { index, target, &unused, .path = path };

	if (!name)
		return parameters_of(index, target, error);
	return walk_to(&walk, name, error) ? members_of(&walk, &walk.at) : NULL;
}

GHashTable *enum_names(struct btf_index *index, const struct samptrace_target *target,
		       const char *name)
{
	g_autoptr(GString) path = g_string_new(NULL);
	struct samptrace_argument unused = {};
	struct walk walk = { index, target, &unused, .path = path };
	const struct btf_type *type;
	GHashTable *names;

	if (!*name || !walk_to(&walk, name, NULL) || !finish(&walk, NULL) ||
	    !is_enum(type = plain_type(&walk.at)))
		return NULL;
	names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	/* Backwards, so that the first of several names for a value stays. */
	for (int i = btf_vlen(type); i-- > 0;) {
		uint32_t text;
		int64_t value = enum_value(type, i, &text);

		if (btf_is_enum(type) && !is_signed(type))
			value = (uint32_t)value;
		g_hash_table_insert(names, GSIZE_TO_POINTER(value),
				    g_strdup(btf__name_by_offset(walk.at.btf, text)));
	}
	return names;
}

enum samptrace_timing timing_of(struct btf_index *index, const struct samptrace_target *target)
{
	struct btf_ref prototype = find_prototype(index, target);
	const struct btf_type *result =
		prototype.type ? btf_ref_resolve(prototype.btf, prototype.type->type).type : NULL;

	if (result && btf_is_ptr(result))
		return SAMPTRACE_TIMED_POINTER;
	if (!result || !btf_is_int(result) || !is_signed(result))
		return SAMPTRACE_TIMED;
	return result->size == sizeof(int32_t) ? SAMPTRACE_TIMED_INT :
	       result->size == sizeof(int64_t) ? SAMPTRACE_TIMED_LONG :
						 SAMPTRACE_TIMED;
}

char *type_name(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	const char *name = btf__name_by_offset(btf, type->name_off);
	g_autofree char *inner = NULL;

	if (!id || btf_is_func_proto(type))
		return g_strdup(id ? "function" : "void");
	if (btf_is_array(type)) {
		inner = type_name(btf, btf_array(type)->type);
		return g_strdup_printf("%s[%u]", inner, btf_array(type)->nelems);
	}
	if (btf_is_mod(type))
		return type_name(btf, type->type);
	if (btf_is_ptr(type)) {
		inner = type_name(btf, type->type);
		return g_strconcat(inner, g_str_has_suffix(inner, "*") ? "*" : " *", NULL);
	}
	if (btf_is_composite(type) || btf_is_fwd(type) || is_enum(type))
		return g_strconcat(is_enum(type)      ? "enum" :
				   btf_is_union(type) ? "union" :
							"struct",
				   *name ? " " : "", name, NULL);
	return g_strdup(name);
}
