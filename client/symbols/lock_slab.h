/* SPDX-License-Identifier: GPL-2.0 */
/* Names for the locks inside slab objects. */
#ifndef SYMBOLS_LOCK_SLAB_H
#define SYMBOLS_LOCK_SLAB_H

#include "symbols/btf_index.h"
#include "symbols/lock_names.h"
#include "symbols/slab_caches.h"

/* "struct.member", or NULL unless the evidence allows that name alone. */
char *lock_slab_member(struct btf_index *index, struct slab_caches *caches, struct run *run,
		       const struct lock_place *place);

/* What to call the object of a lock that has no name. */
char *lock_slab_label(struct slab_caches *caches, const struct lock_place *place);

#endif
