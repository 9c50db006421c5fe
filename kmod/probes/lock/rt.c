// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints call all of these locks rtmutexes, so the type is read from
 * the stack. Several files have their own copies of the rtmutex code, under the
 * same names or the compiler's variants of them, so the functions are found by
 * going through the text of the sleeping locks.
 */
#include <linux/hash.h>
#include <trace/events/lock.h>

#include "attach/hook_set.h"
#include "base/symbols.h"
#include "core/caller.h"
#include "probes/lock/rt.h"

#define MAX_TYPED 48
#define NOTE_BITS 12

struct text_range {
	unsigned long start, size;
};

/* One of these is on the stack of every wait but a mutex's, whatever the tail calls. */
static const struct {
	const char *prefix;
	enum samptrace_lock_type type;
} typed_names[] __initconst = {
	{ "rt_spin_lock", SAMPTRACE_LOCK_SPINLOCK },
	{ "rt_read_lock", SAMPTRACE_LOCK_RWLOCK_READ },
	{ "rt_write_lock", SAMPTRACE_LOCK_RWLOCK_WRITE },
	{ "down_read", SAMPTRACE_LOCK_RWSEM_READ },
	{ "__rwbase_read_lock", SAMPTRACE_LOCK_RWSEM_READ },
	{ "down_write", SAMPTRACE_LOCK_RWSEM_WRITE },
	{ "_down_write", SAMPTRACE_LOCK_RWSEM_WRITE },
	{ "__down_write", SAMPTRACE_LOCK_RWSEM_WRITE },
	{ "rwbase_write_lock", SAMPTRACE_LOCK_RWSEM_WRITE },
};

/* Every function that takes an rtmutex's wait_lock lies between two whose names hold these. */
static const char *const rtmutex_words[] __initconst = {
	"rt_mutex_slow", "rt_mutex_adjust", "_rt_mutex", "rwbase_",   "remove_waiter",
	"mark_wakeup",	 "rt_spin_",	    "rt_read_",	 "rt_write_", "rtlock_slow",
	"ww_mutex_",	 "down_write",	    "down_read",
};

/* Apart from these, which are ordinary text. */
static struct st_hook outliers[] __ro_after_init = {
	{ "up_read" },
	{ "up_write" },
	{ "downgrade_write" },
	{ "down_write_trylock" },
};

/* With CONFIG_DEBUG_SPINLOCK, it comes between a spinlock's entry point and its slow path. */
static struct st_hook debug_spin_lock[] __ro_after_init = { { "do_raw_spin_lock" } };

static struct text_range rtmutex_code __ro_after_init;
static struct {
	struct text_range range;
	enum samptrace_lock_type type;
} typed[MAX_TYPED] __ro_after_init;
static unsigned int typed_count __ro_after_init;

static bool contains(const struct text_range *range, unsigned long address)
{
	return address - range->start < range->size;
}

static int __init note_function(const char *name, struct text_range range)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(rtmutex_words); i++) {
		if (strstr(name, rtmutex_words[i])) {
			rtmutex_code.start = rtmutex_code.start ?: range.start;
			rtmutex_code.size = range.start + range.size - rtmutex_code.start;
		}
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(typed_names); i++) {
		if (!str_has_prefix(name, typed_names[i].prefix))
			continue;
		if (typed_count == MAX_TYPED)
			return -E2BIG;
		typed[typed_count].range = range;
		typed[typed_count++].type = typed_names[i].type;
	}
	return 0;
}

int __init st_rt_init(void)
{
	struct st_hook_set sets[] = { ST_HOOK_SET(outliers), ST_HOOK_SET(debug_spin_lock) };
	int error = st_hooks_resolve(&sets[0], 0) ?: st_hooks_resolve(&sets[1], 0);
	struct st_symbol symbol;
	unsigned long at, end;

	st_sched_text(&at, &end);
	for (; !error && at < end && st_symbol_find(at, &symbol) && symbol.size > symbol.offset;
	     at += symbol.size - symbol.offset)
		error = note_function(symbol.name,
				      (struct text_range){ at, symbol.size - symbol.offset });
	if (error == -E2BIG || (!error && !typed_count)) {
		pr_err("this CONFIG_PREEMPT_RT kernel's lock functions are not the ones expected\n");
		return -EOPNOTSUPP;
	}
	return error;
}

static bool find_taker(void *data, unsigned long address)
{
	unsigned long *found = data;

	if (st_is_wrapper_return(address) || in_lock_functions(address) ||
	    st_hook_contains(debug_spin_lock, address))
		return true;
	*found = address;
	return false;
}

bool st_rt_is_inner(const struct st_call *call)
{
	unsigned long from, taker = 0;

	if (call->hook->kind != SAMPTRACE_LOCK_SPINLOCK || call->hook->sleeps)
		return false;
	from = st_return_address(call);
	if (find_taker(&taker, from))
		st_walk_stack(call, find_taker, &taker);
	for (unsigned int i = 0; i < ARRAY_SIZE(outliers); i++) {
		if (st_hook_contains(&outliers[i], taker))
			return true;
	}
	return contains(&rtmutex_code, taker);
}

/* Which tasks have come to which locks as bare rtmutexes, for the moment until they wait. */
static unsigned long *note_for(unsigned long lock, unsigned long *value)
{
	static unsigned long notes[1 << NOTE_BITS];

	*value = lock + ((unsigned long)current << 16);
	return &notes[hash_long(*value, NOTE_BITS)];
}

bool st_rt_note_rtmutex(struct st_call *call)
{
	unsigned long value, *note = note_for(call->args[0], &value);

	WRITE_ONCE(*note, value);
	return false;
}

static bool is_noted(unsigned long lock)
{
	unsigned long value, *note = note_for(lock, &value);

	return READ_ONCE(*note) == value;
}

struct type_search {
	enum samptrace_lock_type type;
	bool reached;
};

/* The outermost function decides, since rwlocks and rwsems have the same inner ones. */
static bool find_type(void *data, unsigned long address)
{
	struct type_search *search = data;

	if (!contains(&rtmutex_code, address))
		return !search->reached || st_is_wrapper_return(address);
	search->reached = true;
	for (unsigned int i = 0; i < typed_count; i++) {
		if (contains(&typed[i].range, address))
			search->type = typed[i].type;
	}
	return true;
}

int st_rt_contention_type(unsigned long *lock, unsigned int kind)
{
	struct type_search search = { SAMPTRACE_LOCK_MUTEX };

	st_walk_stack(NULL, find_type, &search);
	if (search.type == SAMPTRACE_LOCK_MUTEX)
		return is_noted(*lock) ? SAMPTRACE_LOCK_RTMUTEX : search.type;
	if (st_has_inner_rtmutex(search.type) && kind == LCB_F_RT)
		*lock -= ST_INNER_RTMUTEX;
	return search.type;
}
