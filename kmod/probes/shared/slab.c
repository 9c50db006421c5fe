// SPDX-License-Identifier: GPL-2.0
/*
 * struct slab and struct kmem_cache are private to the allocator. The three
 * fields that we need are found at load, in a cache whose values we know. If
 * that fails, locks in slab objects go without a class.
 */
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#ifdef CONFIG_KFENCE
#include <linux/kfence.h>
#else
#define is_kfence_address(address) false
#endif

#include "arch.h"
#include "base/compat.h"
#include "probes/shared/slab.h"

#define MAX_CACHES 1024
#define INDEX_BITS 11

/* The cache whose values we know. */
#define GAUGE_NAME "samptrace_gauge"
#define GAUGE_OBJECT_SIZE 1001
#define GAUGE_SEARCH_BYTES 192

static struct {
	bool known;
	unsigned int cache; /* in struct slab */
	unsigned int name, stride; /* in struct kmem_cache */
} layout __ro_after_init;

/* Written once, before it is published in the index. Only cache changes later, to NULL. */
static struct known_cache {
	const struct kmem_cache *cache;
	const char *name_pointer;
	u32 stride;
	u32 object_size;
	char name[48];
} caches[MAX_CACHES];

static u32 cache_index[1 << INDEX_BITS]; /* an id plus 1, or 0 */
static atomic_t cache_count;

#define FIELD(type, base, offset) data_race(*(type *)((const char *)(base) + (offset)))

/* Returns the new entry's id plus 1, or 0 if there is no room. */
static u32 add_cache(struct kmem_cache *cache)
{
	const char *name = FIELD(const char *, cache, layout.name);
	int id = atomic_fetch_add_unless(&cache_count, 1, MAX_CACHES);

	if (id == MAX_CACHES)
		return 0;
	caches[id].name_pointer = name;
	caches[id].stride = FIELD(u32, cache, layout.stride);
	caches[id].object_size = kmem_cache_size(cache);
	strscpy(caches[id].name, name, sizeof(caches[id].name));
	/* Pairs with on_module(), which reads the name without going through the index. */
	smp_store_release(&caches[id].cache, cache);
	return id + 1;
}

/* A new cache can have the address of one that was destroyed. */
static __always_inline bool is_entry_of(u32 entry, const struct kmem_cache *cache)
{
	const struct known_cache *known = &caches[entry - 1];

	return READ_ONCE(known->cache) == cache &&
	       known->name_pointer == FIELD(const char *, cache, layout.name) &&
	       known->stride == FIELD(u32, cache, layout.stride);
}

static __always_inline void set_key(struct samptrace_lock_key *key, u32 entry, u32 in_slab)
{
	key->home = SAMPTRACE_HOME_SLAB;
	key->id = entry - 1;
	key->offset = in_slab % caches[entry - 1].stride;
}

/* If the layout is not known, the index stays empty and @cache is not one. */
static noinline bool search(struct samptrace_lock_key *key, struct kmem_cache *cache, u32 in_slab)
{
	u32 entry, added = 0;

	if (!layout.known)
		return false;
	st_lock_key_unknown(key);
	for (u32 i = hash_ptr(cache, INDEX_BITS);; i = (i + 1) % ARRAY_SIZE(cache_index)) {
		/* Pairs with the cmpxchg() below, which publishes a filled entry. */
		entry = smp_load_acquire(&cache_index[i]);
		if (!entry) {
			added = added ?: add_cache(cache);
			if (!added)
				return true;
			entry = cmpxchg(&cache_index[i], 0, added) ?: added;
		}
		if (is_entry_of(entry, cache))
			break;
	}
	set_key(key, entry, in_slab);
	return true;
}

bool st_slab_classify(struct samptrace_lock_key *key, unsigned long address)
{
	struct page *page = st_arch_page_of(address), *slab;
	struct kmem_cache *cache;
	u32 entry, in_slab;

	if (unlikely(!page))
		return false;
	slab = st_slab_of(page);
	/* KFENCE puts an object anywhere in its page. */
	if (unlikely(!slab || is_kfence_address((void *)address)))
		return false;
	in_slab = offset_in_page(address) + (page - slab) * PAGE_SIZE;
	cache = FIELD(struct kmem_cache *, slab, layout.cache);
	/* Pairs with the cmpxchg() in search(). */
	entry = smp_load_acquire(&cache_index[hash_ptr(cache, INDEX_BITS)]);
	if (unlikely(!entry || !is_entry_of(entry, cache)))
		return search(key, cache, in_slab);
	set_key(key, entry, in_slab);
	return true;
}

const char *st_slab_describe(u32 id, u32 *object_size)
{
	if (id >= atomic_read(&cache_count))
		return NULL;
	id = array_index_nospec(id, MAX_CACHES);
	*object_size = caches[id].object_size;
	return caches[id].name;
}

static bool has_name(const void *cache, unsigned int offset, const char *name)
{
	char found[sizeof(caches->name)];
	size_t length = strlen(name);
	const char *pointer;

	/* With its NUL, unless it was cut short. */
	length += length < sizeof(found) - 1;
	return !get_kernel_nofault(pointer, (const char **)(cache + offset)) &&
	       !copy_from_kernel_nofault(found, pointer, length) && !memcmp(found, name, length);
}

/*
 * One module's cache can be followed by another's at the same addresses, name
 * and all, so check the text of the names whenever a module has made its caches.
 */
static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	for (int id = 0; state == MODULE_STATE_LIVE && id < atomic_read(&cache_count); id++) {
		const void *cache =
			smp_load_acquire(&caches[id].cache); /* pairs with add_cache() */

		if (cache && !has_name(cache, layout.name, caches[id].name))
			WRITE_ONCE(caches[id].cache, NULL);
	}
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

static void __init find_layout(const struct kmem_cache *cache, const void *object)
{
	const struct page *slab = virt_to_head_page(object);
	unsigned int offset;
	u32 sizes[2];

	for (offset = 0; offset < sizeof(struct page); offset += sizeof(void *)) {
		if (!layout.cache && FIELD(const void *, slab, offset) == cache)
			layout.cache = offset;
	}
	for (offset = 0; offset < GAUGE_SEARCH_BYTES && !layout.name; offset += sizeof(void *)) {
		if (has_name(cache, offset, GAUGE_NAME))
			layout.name = offset;
	}
	/* The distance between objects comes just before their size, and both before the name. */
	for (offset = 0; offset < layout.name && !layout.stride; offset += sizeof(u32)) {
		memcpy(sizes, (const void *)cache + offset, sizeof(sizes));
		if (sizes[1] == GAUGE_OBJECT_SIZE && sizes[0] > sizes[1] && sizes[0] <= PAGE_SIZE)
			layout.stride = offset;
	}
	/* Other allocators put their first object elsewhere than at the start of a slab. */
	layout.known = IS_ENABLED(CONFIG_SLUB) && layout.cache && layout.name && layout.stride;
}

/* A constructor keeps the cache from being merged with another. */
static void construct(void *object)
{
}

int __init st_slab_init(void)
{
	struct kmem_cache *cache =
		kmem_cache_create(GAUGE_NAME, GAUGE_OBJECT_SIZE, 0, 0, construct);
	void *object = cache ? kmem_cache_alloc(cache, GFP_KERNEL) : NULL;

	if (object) {
		find_layout(cache, object);
		kmem_cache_free(cache, object);
	}
	kmem_cache_destroy(cache);
	if (!object)
		return -ENOMEM;
	if (!layout.known)
		pr_notice("unknown slab layout; locks in slab objects will go by their callers\n");
	return register_module_notifier(&module_notifier);
}

void st_slab_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
