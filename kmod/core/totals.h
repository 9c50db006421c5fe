/* SPDX-License-Identifier: GPL-2.0 */
/* All the tables of totals, on all CPUs: their memory, and reading them. These may sleep. */
#ifndef ST_TOTALS_H
#define ST_TOTALS_H

#include "core/table.h"

int st_totals_init(void);
void st_totals_exit(void);

/* Allocates @table the first time. It then stays until the module goes. */
int st_table_open(struct st_table *table);

void st_totals_reset(void);

struct st_totals_cursor {
	u64 version; /* 0 at the start */
	u32 table, cpu, row;
};

/* Around all the reads of one cursor, to ask that no row be moved. They do not sleep. */
void st_totals_begin_reading(void);
void st_totals_end_reading(void);

/*
 * Returns the bytes of whole records copied, 0 at the end, or -EAGAIN if rows have gone since the
 * start. @by_cgroup is as for SAMPTRACE_CMD_GET_CGROUP_TOTALS.
 */
ssize_t st_totals_read(struct st_totals_cursor *cursor, bool by_cgroup, void *buffer, size_t size);

/* Which kinds of row are running out of room, in any table. */
#define ST_CROWDED_IN_CGROUPS 0x1
#define ST_CROWDED_CGROUPS_ALONE 0x2
unsigned int st_totals_crowding(void);

/* Shows @visit the cgroups that have rows on @cpu, as struct st_row has them, some many times. */
void st_totals_visit_cgroups(unsigned int cpu, void (*visit)(u64 cgroup, void *data), void *data);

/*
 * Has each online CPU call st_row_move() on its rows, wherever @destination gives a cgroup. That
 * may be asked in a handler. While there is a reader nothing moves, unless it has held things up
 * for 2 s. Returns whether there were any to move.
 */
bool st_totals_move_cgroups(u64 (*destination)(u64 cgroup));

#endif
