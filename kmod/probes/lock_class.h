/* SPDX-License-Identifier: GPL-2.0 */
/* A lock's class, from where it lives. It is found while the lock is sure to exist. */
#ifndef ST_LOCK_CLASS_H
#define ST_LOCK_CLASS_H

#include "samptrace_record.h"

int st_lock_class_init(void);
void st_lock_class_exit(void);

/* For handlers. Sets home, id and offset. */
void st_lock_classify(struct samptrace_lock_key *key, unsigned long address);

#endif
