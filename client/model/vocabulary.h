/* SPDX-License-Identifier: GPL-2.0 */
/* The words for the protocol's numbers. */
#ifndef MODEL_VOCABULARY_H
#define MODEL_VOCABULARY_H

#include <stdint.h>

#include "samptrace_netlink.h"
#include "samptrace_record.h"
#include "util/error.h"

#define BIT(n) (1u << (n))

extern const char *const probe_names[SAMPTRACE_PROBES];
extern const char *const lock_type_names[SAMPTRACE_LOCK_TYPES];
extern const char *const map_call_names[SAMPTRACE_MAP_CALLS];
extern const char *const cause_names[SAMPTRACE_CAUSES];
extern const char *const allocator_names[SAMPTRACE_ALLOCATORS];

/* Of a call to a probed allocator; docs/performance.md has the method. */
#define MALLOC_COST "about 1,300 instructions each"

/* Holds are taken from the lock probes' samples, so "hold" alone means those too. */
uint32_t with_needed_probes(uint32_t probes);

/* The probe that sees locks of @type. */
enum samptrace_probe lock_type_probe(enum samptrace_lock_type type);

/* These add the members of a list to a set of bits. "rwsem" is both rwsem:R and rwsem:W. */
bool parse_probes(const char *text, uint32_t *probes, GError **error);
bool parse_lock_types(const char *text, uint32_t *types, GError **error);

/* As parse_probes(), with func:NAME too. The names are added to @functions, which frees them. */
bool parse_probes_and_functions(const char *text, uint32_t *probes, GPtrArray *functions,
				GError **error);

#endif
