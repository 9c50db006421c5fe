// SPDX-License-Identifier: GPL-2.0
#include "kernel_names/lock_members.h"

/* Ends the walk through a damaged file, in which a struct may contain itself. */
#define MAX_DEPTH 32

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *const *const lock_structs[SAMPTRACE_LOCK_TYPES] = {
	[SAMPTRACE_LOCK_SPINLOCK] = NAMES("spinlock", "raw_spinlock", "qspinlock"),
	[SAMPTRACE_LOCK_RWLOCK_READ] = NAMES("qrwlock", "rwbase_rt"),
	[SAMPTRACE_LOCK_RWLOCK_WRITE] = NAMES("qrwlock", "rwbase_rt"),
	[SAMPTRACE_LOCK_MUTEX] = NAMES("mutex"),
	[SAMPTRACE_LOCK_RWSEM_READ] = NAMES("rw_semaphore"),
	[SAMPTRACE_LOCK_RWSEM_WRITE] = NAMES("rw_semaphore"),
	[SAMPTRACE_LOCK_RTMUTEX] = NAMES("rt_mutex", "rt_mutex_base"),
	[SAMPTRACE_LOCK_SEMAPHORE] = NAMES("semaphore"),
	[SAMPTRACE_LOCK_PCPU_SEM_READ] = NAMES("percpu_rw_semaphore"),
	[SAMPTRACE_LOCK_PCPU_SEM_WRITE] = NAMES("percpu_rw_semaphore"),
	/* With and without the order that GCC gives the words. */
	[SAMPTRACE_LOCK_BIT] = NAMES("long unsigned int", "unsigned long"),
	[SAMPTRACE_LOCK_RQSPINLOCK] = NAMES("qspinlock", "rqspinlock", "bpf_res_spin_lock"),
};

/* The members through which rwlock_t and struct rt_mutex wrap their implementations. */
static const char *const wrappers[] = { "raw_lock", "rtmutex", "rwbase", NULL };

/* clang-format off */
static const char *const owners[] = {
	"address_space", "block_device", "inet_connection_sock", "inode", "lruvec", "sock",
	"socket", "unix_sock", "zone",
	NULL,
};

static const char *const generics[] = {
	"",
	"atomic_notifier_head", "blocking_notifier_head", "completion", "folio", "ida", "idr",
	"klist", "lockref", "ma_state", "maple_tree", "mutex", "page", "percpu_counter",
	"percpu_rw_semaphore", "ptdesc", "ptr_ring", "qrwlock", "qspinlock", "ratelimit_state",
	"raw_spinlock", "rhashtable", "rt_mutex", "rt_mutex_base", "rw_semaphore", "rwbase_rt",
	"semaphore", "sk_buff_head", "spinlock", "swait_queue_head", "wait_queue_head", "ww_mutex",
	"xa_state", "xarray",
	NULL,
};
/* clang-format on */

struct search {
	const char *const *lock_structs;
	bool owners_lead; /* a variable keeps its own name instead */
	GPtrArray *choices;
};

/* One part of a name. The parts live on the stack, and are joined only for a match. */
struct part {
	const struct part *outer;
	const char *name;
};

GPtrArray *lock_choices_new(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

void lock_choices_add(GPtrArray *choices, const char *name)
{
	if (!g_ptr_array_find_with_equal_func(choices, name, g_str_equal, NULL))
		g_ptr_array_add(choices, g_strdup(name));
}

char *lock_choices_only(const GPtrArray *choices)
{
	return choices->len == 1 ? g_strdup(choices->pdata[0]) : NULL;
}

bool lock_struct_is_generic(const char *name)
{
	return g_strv_contains(generics, name);
}

bool lock_struct_is_owner(const char *name)
{
	return g_strv_contains(owners, name);
}

static void add_match(const struct search *search, const struct part *part)
{
	g_autoptr(GString) name = g_string_new(NULL);

	for (; part->outer; part = part->outer)
		if (*part->name && !g_strv_contains(wrappers, part->name))
			g_string_prepend_c(g_string_prepend(name, part->name), '.');
	lock_choices_add(search->choices, g_string_prepend(name, part->name)->str);
}

static void walk(const struct search *search, struct btf_ref ref, uint64_t offset,
		 const struct part *path, int depth);

/* The elements of an array are one class, so the index is no part of the name. */
static void walk_array(const struct search *search, struct btf_ref ref, uint64_t offset,
		       const struct part *path, int depth)
{
	const struct btf_array *array = btf_array(ref.type);
	int64_t size = btf__resolve_size(ref.btf, array->type);

	if (size > 0 && offset / size < array->nelems)
		walk(search, btf_ref_resolve(ref.btf, array->type), offset % size, path, depth + 1);
}

static void walk_members(const struct search *search, struct btf_ref ref, uint64_t offset,
			 const struct part *path, int depth)
{
	const struct btf_member *members = btf_members(ref.type);

	for (int i = btf_vlen(ref.type) - 1; i >= 0; i--) {
		uint32_t start = btf_member_bit_offset(ref.type, i) / 8;
		struct part part = { path };

		if (start > offset)
			continue;
		part.name = btf__name_by_offset(ref.btf, members[i].name_off) ?: "";
		walk(search, btf_ref_resolve(ref.btf, members[i].type), offset - start, &part,
		     depth + 1);
		/* Empty members share their offset with the next, so only a lower one ends it. */
		if (i && btf_member_bit_offset(ref.type, i - 1) / 8 < start)
			break;
	}
}

static void walk(const struct search *search, struct btf_ref ref, uint64_t offset,
		 const struct part *path, int depth)
{
	struct part owner = { 0 };

	if (!ref.type || depth > MAX_DEPTH)
		return;
	if (btf_is_array(ref.type))
		walk_array(search, ref, offset, path, depth);
	if (btf_is_int(ref.type) && !offset &&
	    g_strv_contains(search->lock_structs, btf_ref_name(ref)))
		add_match(search, path);
	if (!btf_is_composite(ref.type) || offset >= ref.type->size)
		return;

	owner.name = btf_ref_name(ref);
	if (!offset && g_strv_contains(search->lock_structs, owner.name))
		add_match(search, path);
	else if (search->owners_lead && lock_struct_is_owner(owner.name))
		walk_members(search, ref, offset, &owner, depth);
	else
		walk_members(search, ref, offset, path, depth);
}

static void find(const char *lead, bool owners_lead, struct btf_ref ref, uint64_t offset,
		 enum samptrace_lock_type type, GPtrArray *choices)
{
	struct search search = { .owners_lead = owners_lead, .choices = choices };

	if ((unsigned int)type >= SAMPTRACE_LOCK_TYPES || !lock_structs[type])
		return;
	search.lock_structs = lock_structs[type];
	walk(&search, ref, offset, &(struct part){ NULL, lead }, 0);
}

void lock_members_find(struct btf_ref ref, uint64_t offset, enum samptrace_lock_type type,
		       GPtrArray *choices)
{
	find(btf_ref_name(ref), true, ref, offset, type, choices);
}

char *lock_member_of_variable(const char *variable, struct btf_ref ref, uint64_t offset,
			      enum samptrace_lock_type type)
{
	g_autoptr(GPtrArray) choices = lock_choices_new();

	find(variable, false, ref, offset, type, choices);
	return lock_choices_only(choices);
}
