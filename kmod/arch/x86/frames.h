/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ORC unwinder takes hundreds of instructions to find the rule for a frame. Nearly every rule
 * is a fixed size and perhaps a place where %rbp was saved, so those are kept by return address.
 */
#ifndef ST_FRAMES_H
#define ST_FRAMES_H

#include <linux/hash.h>
#include <linux/kernel.h>

#include "arch/interface.h"

/* One word, so that any CPU may read or replace it at any time. */
union st_frame_rule {
	u64 word;
	struct {
		u32 address; /* all text is in the top 2 GiB */
		u16 size; /* with the return address at its top; 0 for no rule */
		u16 bp_depth; /* how far below its top %rbp is, or 0 if that is not saved */
	};
};

#ifdef CONFIG_UNWINDER_ORC
#define ST_FRAME_RULE_BITS 12

extern union st_frame_rule st_frame_rules[1 << ST_FRAME_RULE_BITS][2];

static __always_inline union st_frame_rule *st_frame_rules_for(unsigned long address)
{
	return st_frame_rules[hash_32(address, ST_FRAME_RULE_BITS)];
}

static __always_inline union st_frame_rule st_frame_rule(unsigned long address)
{
	const union st_frame_rule *pair = st_frame_rules_for(address);
	union st_frame_rule rule = { READ_ONCE(pair[0].word) };

	if (unlikely((s32)rule.address != (long)address))
		rule.word = READ_ONCE(pair[1].word);
	return likely((s32)rule.address == (long)address) ? rule : (union st_frame_rule){};
}

static inline void st_arch_forget_frames(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(st_frame_rules); i++) {
		WRITE_ONCE(st_frame_rules[i][0].word, 0);
		WRITE_ONCE(st_frame_rules[i][1].word, 0);
	}
}

static __always_inline unsigned long st_arch_next_return(struct st_entry_frame *frame,
							 unsigned long address)
{
	unsigned int size = st_frame_rule(address).size;

	frame->sp += size;
	return likely(size) ? READ_ONCE_NOCHECK(*(unsigned long *)frame->sp) : 0;
}

/* As st_arch_walk_stack(), from a return address and the registers as they would be after it. */
void st_walk_by_rules(unsigned long ip, unsigned long sp, unsigned long bp, st_frame_visitor *visit,
		      void *data);
#else
static inline void st_arch_forget_frames(void)
{
}

static inline unsigned long st_arch_next_return(struct st_entry_frame *frame, unsigned long address)
{
	const unsigned long *record = (const unsigned long *)frame->bp;

	if (!IS_ENABLED(CONFIG_FRAME_POINTER) || frame->bp - frame->sp > PAGE_SIZE)
		return 0;
	frame->sp = frame->bp;
	frame->bp = READ_ONCE_NOCHECK(record[0]);
	return READ_ONCE_NOCHECK(record[1]);
}

static inline void st_walk_by_rules(unsigned long ip, unsigned long sp, unsigned long bp,
				    st_frame_visitor *visit, void *data)
{
}
#endif

#endif
