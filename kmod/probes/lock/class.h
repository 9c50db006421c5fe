/* SPDX-License-Identifier: GPL-2.0 */
/* A lock's class, from where it lives. It is found while the lock is sure to exist. */
#ifndef ST_LOCK_CLASS_H
#define ST_LOCK_CLASS_H

#include "arch.h"
#include "probes/shared/slab.h"

int st_lock_class_init(void);
void st_lock_class_exit(void);

void st_lock_classify_outside_slabs(struct samptrace_lock_key *key, unsigned long address);

/* For handlers. Sets home, id and offset. Returns @address, or 0 for a lock that is static. */
static __always_inline u64 st_lock_classify(struct samptrace_lock_key *key, unsigned long address)
{
	if (!st_arch_is_static(address)) {
		if (unlikely(!st_slab_classify(key, address)))
			st_lock_classify_outside_slabs(key, address);
		return address;
	}
	key->home = SAMPTRACE_HOME_STATIC;
	key->id = address;
	key->offset = 0;
	return 0;
}

#endif
