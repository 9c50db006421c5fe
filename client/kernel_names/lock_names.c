// SPDX-License-Identifier: GPL-2.0
#include "kernel_names/lock_names.h"

#include <inttypes.h>
#include <string.h>

#include "kernel_names/lock_members.h"
#include "kernel_names/lock_percpu.h"
#include "kernel_names/lock_slab.h"

struct lock_namer {
	struct run *run;
	struct btf_index *index;
	struct slab_caches *caches;
	struct percpu_finder *percpu;
};

struct lock_namer *lock_namer_new(const char *root, struct run *run)
{
	struct lock_namer *namer = g_new(struct lock_namer, 1);

	namer->run = run;
	namer->index = btf_index_new(root, run);
	namer->caches = slab_caches_new(root, run);
	namer->percpu = percpu_finder_new(root, namer->index, run);
	return namer;
}

void lock_namer_free(struct lock_namer *namer)
{
	if (!namer)
		return;
	percpu_finder_free(namer->percpu);
	slab_caches_free(namer->caches);
	btf_index_free(namer->index);
	g_free(namer);
}

/* Other dots stay: clang calls a static variable in a function "function.variable". */
static char *without_compiler_suffixes(const char *symbol)
{
	static const char *const suffixes[] = {
		"cold", "constprop", "isra", "llvm", "lto_priv", "part", NULL,
	};
	char *name = g_strdup(symbol);
	char *dot;

	while (name && (dot = strrchr(name, '.')) && dot != name &&
	       (g_ascii_isdigit(dot[1]) || g_strv_contains(suffixes, dot + 1)))
		*dot = '\0';
	return name;
}

static char *unnamed(const struct lock_place *place)
{
	const char *name = lock_caller_only_lock(place);

	if (name)
		return g_strdup(name);
	return place->caller ? g_strconcat("unnamed@", place->caller, NULL) : g_strdup("unnamed");
}

static char *unnamed_in(const char *object, const struct lock_place *place)
{
	return g_strdup_printf("%s+%" PRIu64 "@%s", object, place->offset, place->caller ?: "?");
}

static char *name_variable(const char *symbol, const char *module, struct btf_ref type,
			   uint64_t offset, enum samptrace_lock_type lock_type)
{
	g_autofree char *plain = without_compiler_suffixes(symbol);
	g_autofree char *variable = NULL;
	char *name;

	/* unnamed_dev_ida must not pass for a lock without a name. */
	if (!module && g_str_has_prefix(plain, "unnamed"))
		module = "vmlinux";
	variable = module ? g_strconcat(module, ":", plain, NULL) : g_strdup(plain);
	name = lock_member_of_variable(variable, type, offset, lock_type);
	if (name)
		return name;
	return offset ? g_strdup_printf("%s+%#" PRIx64, variable, offset) : g_strdup(variable);
}

static char *name_static(struct lock_namer *namer, const struct lock_place *place)
{
	struct btf_ref type = { 0 };

	if (place->offset)
		type = btf_index_variable(namer->index, place->module, place->name);
	return name_variable(place->name, place->module, type, place->offset, place->type);
}

static char *name_percpu(struct lock_namer *namer, const struct lock_place *place)
{
	struct percpu_variable variable;
	g_autofree char *name = NULL;

	if (!(place->name &&
	      percpu_find_by_symbol(namer->percpu, place->name, place->in_symbol, &variable)) &&
	    !percpu_find(namer->percpu, place->offset, &variable))
		return unnamed(place);
	name = name_variable(variable.name, variable.module, variable.type, variable.offset,
			     place->type);
	/* Without BTF, it is the lock that struct rq starts with. */
	if (!strcmp(name, "runqueues.__lock") || !strcmp(name, "runqueues"))
		return g_strdup("rq_lock");
	return g_steal_pointer(&name);
}

static char *name_slab(struct lock_namer *namer, const struct lock_place *place)
{
	char *name = lock_slab_member(namer->index, namer->caches, namer->run, place);
	g_autofree char *label = NULL;

	if (name)
		return name;
	label = lock_slab_label(namer->caches, place);
	return unnamed_in(label, place);
}

static char *member_of(struct lock_namer *namer, const char *name, const struct lock_place *place)
{
	g_autoptr(GPtrArray) choices = lock_choices_new();
	g_autoptr(GArray) refs = btf_refs_new();

	btf_index_by_name(namer->index, NULL, BTF_KIND_STRUCT, name, refs);
	for (unsigned int i = 0; i < refs->len; i++)
		lock_members_find(g_array_index(refs, struct btf_ref, i), place->offset,
				  place->type, choices);
	return lock_choices_only(choices);
}

/* Since Linux 6.6, the lock of a page table is in struct ptdesc, which overlays struct page. */
static char *name_page(struct lock_namer *namer, const struct lock_place *place)
{
	g_autofree char *in_ptdesc = member_of(namer, "ptdesc", place);

	if (!g_strcmp0(in_ptdesc, "ptdesc.ptl"))
		return g_strdup("page.ptl");
	return member_of(namer, "page", place) ?: unnamed_in("page", place);
}

/* There is only one lock of each of these types, wherever its object is. */
static const char *const only_names[SAMPTRACE_LOCK_TYPES] = {
	[SAMPTRACE_LOCK_SOCKET] = "sock.sk_lock",
	[SAMPTRACE_LOCK_PAGE] = "page.PG_locked",
	[SAMPTRACE_LOCK_VMA] = "vm_area_struct.vm_refcnt",
};

static char *name_by_home(struct lock_namer *namer, const struct lock_place *place)
{
	bool has_name = place->name && *place->name;

	if (place->home != SAMPTRACE_HOME_OVERFLOW &&
	    (unsigned int)place->type < SAMPTRACE_LOCK_TYPES && only_names[place->type])
		return g_strdup(only_names[place->type]);
	switch (place->home) {
	case SAMPTRACE_HOME_STATIC:
		if (has_name)
			return name_static(namer, place);
		run_warn(namer->run, "some static locks have no names, as their module has gone or "
				     "the kernel lacks CONFIG_KALLSYMS_ALL");
		return unnamed(place);
	case SAMPTRACE_HOME_PERCPU:
		return name_percpu(namer, place);
	case SAMPTRACE_HOME_SLAB:
		return has_name ? name_slab(namer, place) : unnamed(place);
	case SAMPTRACE_HOME_NODE:
		return member_of(namer, "pglist_data", place) ?: unnamed_in("pglist_data", place);
	case SAMPTRACE_HOME_PAGE:
		return name_page(namer, place);
	case SAMPTRACE_HOME_OVERFLOW:
		return g_strdup("(overflow)");
	default:
		return unnamed(place);
	}
}

char *lock_name(struct lock_namer *namer, const struct lock_place *place)
{
	g_autofree char *caller = without_compiler_suffixes(place->caller);
	struct lock_place plain = *place;
	char *name;

	plain.caller = caller;
	name = name_by_home(namer, &plain);
	/* A module may call its cache anything. */
	for (char *at = name; *at; at++)
		if (!g_ascii_isgraph(*at))
			*at = '_';
	return name;
}
