// SPDX-License-Identifier: GPL-2.0
#include "kernel_names/kernel.h"

#include "kernel_names/lock_names.h"
#include "model/names.h"
#include "util/intern.h"

struct kernel_names {
	struct module *module;
	struct run *run;
	struct lock_namer *namer;
	struct interner frames, stacks, locks, caches;
};

struct kernel_names *kernel_names_new(struct module *module, struct run *run)
{
	struct kernel_names *names = g_new0(struct kernel_names, 1);

	names->module = module;
	names->run = run;
	names->namer = lock_namer_new("", run);
	names->caches.value_size = sizeof(struct kernel_symbol);
	return names;
}

void kernel_names_forget_numbers(struct kernel_names *names)
{
	interner_clear(&names->frames);
	interner_clear(&names->stacks);
	interner_clear(&names->locks);
}

static void clear(struct kernel_names *names)
{
	kernel_names_forget_numbers(names);
	interner_clear(&names->caches);
	lock_namer_free(names->namer);
}

void kernel_names_forget(struct kernel_names *names)
{
	clear(names);
	names->namer = lock_namer_new("", names->run);
}

void kernel_names_free(struct kernel_names *names)
{
	clear(names);
	g_free(names);
}

uint32_t kernel_frame(struct kernel_names *names, uint64_t return_address)
{
	uint64_t *known = interner_memo(&names->frames, &return_address, sizeof(uint64_t));
	struct frame frame = { .flags = FRAME_KERNEL };
	struct kernel_symbol symbol;

	if (*known > 0)
		return *known;
	/* After a call that never returns, the address is already in the next function. */
	if (return_address && module_symbol(names->module, return_address - 1, &symbol)) {
		frame.function = string_id(symbol.name);
		frame.object = *symbol.module ? string_id(symbol.module) : 0;
	} else {
		frame.function = string_id("[unknown]");
		frame.flags |= FRAME_MARKER;
	}
	*known = frame_id(&frame);
	return *known;
}

uint32_t kernel_stack(struct kernel_names *names, const __u64 *return_addresses, size_t count)
{
	uint32_t frames[UINT8_MAX + 1];
	uint64_t *known;

	if (!count || count >= G_N_ELEMENTS(frames))
		return 0;
	known = interner_memo(&names->stacks, return_addresses, count * sizeof(__u64));
	if (*known > 0)
		return *known;
	for (size_t i = 0; i < count; i++)
		frames[i] = kernel_frame(names, return_addresses[i]);
	if (count == SAMPTRACE_MAX_FRAMES)
		frames[count++] = marker_frame_id("[cut]");
	*known = stack_id(frames, count);
	return *known;
}

static const struct kernel_symbol *cache_of(struct kernel_names *names, uint32_t id)
{
	bool added;
	struct kernel_symbol *cache =
		(void *)intern(&names->caches, &id, sizeof(id), &added)->value;

	if (added)
		module_cache(names->module, id, cache);
	return cache;
}

uint32_t kernel_cache(struct kernel_names *names, uint32_t id)
{
	const char *name = id == SAMPTRACE_NO_CACHE ? "" : cache_of(names, id)->name;

	return *name ? string_id(name) : 0;
}

static uint32_t name_lock(struct kernel_names *names, const struct samptrace_lock_key *key)
{
	const struct frame *caller = frame_get(kernel_frame(names, key->caller));
	struct lock_place place = { .home = key->home, .type = key->type, .offset = key->offset };
	g_autofree char *name = NULL;
	struct kernel_symbol symbol;

	if (!(caller->flags & FRAME_MARKER)) {
		place.caller = string_get(caller->function);
		place.caller_module = string_get(caller->object);
	}
	if (key->home == SAMPTRACE_HOME_STATIC && module_symbol(names->module, key->id, &symbol)) {
		place.name = symbol.name;
		place.module = *symbol.module ? symbol.module : NULL;
		place.offset = symbol.offset;
	} else if (key->home == SAMPTRACE_HOME_PERCPU) {
		place.offset = key->id;
		if (key->id > INT64_MAX && module_symbol(names->module, key->id, &symbol)) {
			place.name = symbol.name;
			place.in_symbol = symbol.offset;
		}
	} else if (key->home == SAMPTRACE_HOME_SLAB) {
		place.name = cache_of(names, key->id)->name;
		place.object_size = cache_of(names, key->id)->object_size;
		if (!*place.name)
			place.home = SAMPTRACE_HOME_UNKNOWN;
	}
	name = lock_name(names->namer, &place);
	return string_id(name);
}

uint32_t kernel_lock(struct kernel_names *names, const struct samptrace_lock_key *key)
{
	uint64_t *known = interner_memo(&names->locks, key, sizeof(*key));

	if (!*known)
		*known = name_lock(names, key);
	return *known;
}
