/* SPDX-License-Identifier: GPL-2.0 */
/* What BTF says of the parameters of tracepoints and functions, and of what they point to. */
#ifndef KERNEL_NAMES_PROTOTYPES_H
#define KERNEL_NAMES_PROTOTYPES_H

#include "kernel_names/btf_index.h"
#include "samptrace_record.h"
#include "util/error.h"

/* A parameter, or a member. */
struct slot {
	const char *name;
	const struct btf *btf;
	uint32_t type;
	uint32_t bit_offset, bit_size; /* of a member; the size is 0 unless it is a bitfield */
};

/*
 * Here and below, only the probe, the name and the module of @target count. @name is a parameter,
 * and then any members and indexes: "skb.dev.name", "args[1]". This fills in all of @argument but
 * its flags for the totals. An error lists what there is.
 */
bool resolve_argument(struct btf_index *index, const struct samptrace_target *target,
		      const char *name, struct samptrace_argument *argument, GError **error);

/* The parameters or, with a @name, the members of that argument, as struct slot; or NULL. */
GArray *list_slots(struct btf_index *index, const struct samptrace_target *target, const char *name,
		   GError **error);

/* Of an argument that is an enum: the names by their values, as int64_t; or NULL. */
GHashTable *enum_names(struct btf_index *index, const struct samptrace_target *target,
		       const char *name);

/* Of a function. Without BTF, no result is known to be a failure. */
enum samptrace_timing timing_of(struct btf_index *index, const struct samptrace_target *target);

/* Roughly as C writes it. The caller frees it. */
char *type_name(const struct btf *btf, uint32_t type);

#endif
