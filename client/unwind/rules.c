// SPDX-License-Identifier: GPL-2.0
#include "unwind/rules.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

void user_cursor_init(struct user_cursor *cursor, const struct arch *arch,
		      const struct samptrace_user_stack *stack)
{
	unsigned int bits = SAMPTRACE_USER_ADDRESS_BITS(stack->flags);
	uint32_t links = MIN(SAMPTRACE_USER_LINKS(stack->flags),
			     stack->size / sizeof(struct samptrace_user_link));

	*cursor = (struct user_cursor){
		.arch = arch,
		.stack = stack,
		.known = ALL_REGS,
		.address_mask = bits && bits < 64 ? (1ull << bits) - 1 : UINT64_MAX,
		.interrupted = true,
		.size = stack->size - links * sizeof(struct samptrace_user_link),
		.links = links,
	};
	memcpy(cursor->regs, stack->regs, sizeof(cursor->regs));
}

/* SAMPTRACE_USER_REGS or more for one that samples lack. */
static uint64_t from_dwarf(const struct arch *arch, uint64_t number)
{
	return number - arch->first_dwarf_register;
}

static bool user_cursor_register(const struct user_cursor *cursor, uint64_t reg, uint64_t *value)
{
	if (reg >= SAMPTRACE_USER_REGS || !(cursor->known & REG_BIT(reg)))
		return false;
	*value = cursor->regs[reg];
	return true;
}

static bool read_link(const struct user_cursor *cursor, uint64_t address, uint64_t *value)
{
	struct samptrace_user_link link;

	for (uint32_t i = 0; i < cursor->links; i++) {
		memcpy(&link, cursor->stack->data + cursor->size + i * sizeof(link), sizeof(link));
		if (address == link.address || address == link.address + 8) {
			*value = link.words[address != link.address];
			return true;
		}
	}
	return false;
}

static bool user_cursor_read(const struct user_cursor *cursor, uint64_t address, uint64_t *value)
{
	const struct samptrace_user_stack *stack = cursor->stack;
	uint64_t offset = address - stack->regs[cursor->arch->sp];

	if (cursor->size < sizeof(*value) || offset > cursor->size - sizeof(*value))
		return cursor->has_changed_stack && read_link(cursor, address, value);
	memcpy(value, stack->data + offset, sizeof(*value));
	return true;
}

/* The DWARF operations that call frame information uses. None of them branches, so all end. */
#define MAX_DEPTH 32

struct machine {
	const struct user_cursor *cursor;
	const uint64_t *cfa;
	uint64_t values[MAX_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < MAX_DEPTH)
		machine->values[machine->depth++] = value;
	else
		machine->failed = true;
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
	if (below < machine->depth)
		return machine->values[machine->depth - 1 - below];
	machine->failed = true;
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	if (machine->depth)
		machine->depth--;
	return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	uint64_t reg = from_dwarf(machine->cursor->arch, number), value = 0;

	if (!user_cursor_register(machine->cursor, reg, &value))
		machine->failed = true;
	push(machine, value + offset);
}

static void dereference(struct machine *machine)
{
	uint64_t value = 0;

	if (!user_cursor_read(machine->cursor, pop(machine), &value))
		machine->failed = true;
	push(machine, value);
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
	uint64_t b = pop(machine), a = pop(machine);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	}
	machine->failed = true;
	return 0;
}

static void execute(struct machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(machine, op->number, op->number2);
		break;
	case DW_OP_call_frame_cfa:
		if (machine->cfa)
			push(machine, *machine->cfa);
		else
			machine->failed = true;
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + op->number);
		break;
	case DW_OP_deref:
		dereference(machine);
		break;
	case DW_OP_dup:
		push(machine, peek(machine, 0));
		break;
	case DW_OP_over:
		push(machine, peek(machine, 1));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_nop:
		break;
	default:
		push(machine, combine(machine, op->atom));
	}
}

/* Evaluates a DWARF expression. @cfa is NULL while the CFA itself is sought. */
static bool user_cursor_evaluate(const struct user_cursor *cursor, const Dwarf_Op *ops,
				 size_t count, const uint64_t *cfa, uint64_t *result)
{
	struct machine machine = { .cursor = cursor, .cfa = cfa };

	for (size_t i = 0; i < count && !machine.failed; i++)
		execute(&machine, &ops[i]);
	*result = pop(&machine);
	return !machine.failed;
}

/* Where libdw says that the caller's value of a register is. */
struct location {
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
};

static bool locate(const struct arch *arch, Dwarf_Frame *frame, int reg, struct location *location)
{
	return !dwarf_frame_register(frame, reg + arch->first_dwarf_register, location->room,
				     &location->ops, &location->count);
}

/* The ABI says which registers survive unmentioned; libdw's own list lacks rbx. */
static uint32_t kept_unmentioned(const struct arch *arch)
{
	return (arch->callee_saved | REG_BIT(arch->link)) & ~REG_BIT(arch->ip);
}

static bool simplify_register(struct frame_rule *rule, const struct arch *arch, Dwarf_Frame *frame,
			      int reg)
{
	struct location at;

	if (!locate(arch, frame, reg, &at))
		return false;
	if (!at.count) {
		rule->kept |= REG_BIT(reg) & kept_unmentioned(arch);
		return true;
	}
	if (at.count != 2 || at.ops[0].atom != DW_OP_call_frame_cfa)
		return false;
	if (reg == arch->sp)
		return at.ops[1].atom == DW_OP_stack_value;
	rule->saved |= REG_BIT(reg);
	rule->offsets[reg] = at.ops[1].number;
	return at.ops[1].atom == DW_OP_plus_uconst &&
	       rule->offsets[reg] == (int64_t)at.ops[1].number;
}

/* Nearly all code has a CFA of register plus offset, and saves registers next to it. */
static bool simplify(struct frame_rule *rule, const struct arch *arch, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    from_dwarf(arch, ops->number) >= SAMPTRACE_USER_REGS)
		return false;
	rule->cfa_register = from_dwarf(arch, ops->number);
	rule->cfa_offset = ops->number2;
	for (int reg = 0; reg < SAMPTRACE_USER_REGS; reg++)
		if (!simplify_register(rule, arch, frame, reg))
			return false;
	return rule->cfa_offset == (int64_t)ops->number2;
}

bool user_rule_decode(struct user_rule *rule, const struct arch *arch, Dwarf_CFI *cfi,
		      uint64_t address)
{
	Dwarf_Frame *frame;
	struct location at;
	uint64_t reg;

	*rule = (struct user_rule){ 0 };
	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;
	reg = from_dwarf(arch, dwarf_frame_info(frame, NULL, NULL, &rule->frame.signal));
	if (reg >= SAMPTRACE_USER_REGS) {
		free(frame);
		return false;
	}
	rule->frame.return_register = reg;
	/* No operations, but a pointer, is libdw's way to say "undefined". */
	rule->outermost = locate(arch, frame, reg, &at) && !at.count && at.ops;
	if (simplify(&rule->frame, arch, frame))
		free(frame);
	else
		rule->general = frame;
	/*
	 * No return address is saved above the CFA. arm64's lazy binder says so in glibc 2.36, as
	 * its CFA leaves out what the PLT has pushed.
	 */
	rule->frame.loses_sp = !rule->frame.signal && (rule->frame.saved & REG_BIT(reg)) &&
			       rule->frame.offsets[reg] >= 0;
	return true;
}

void user_rule_clear(struct user_rule *rule)
{
	free(rule->general);
	rule->general = NULL;
}

/*
 * An epilogue pops registers while their rules still point at the slots, which
 * are then below the stack pointer and were not copied.
 */
static bool is_popped(const struct user_cursor *cursor, int reg, uint64_t slot)
{
	return cursor->interrupted && slot < cursor->regs[cursor->arch->sp] &&
	       (REG_BIT(reg) & kept_unmentioned(cursor->arch) & cursor->known);
}

/* A function that saves the frame pointer beside the return address points it at that pair. */
static bool find_cfa_by_frame_pointer(const struct frame_rule *rule,
				      const struct user_cursor *cursor, uint64_t *cfa)
{
	const struct arch *arch = cursor->arch;
	uint32_t pair = REG_BIT(arch->fp) | REG_BIT(arch->link);

	if ((rule->saved & pair) != pair || rule->signal ||
	    rule->offsets[arch->link] != rule->offsets[arch->fp] + 8 ||
	    !user_cursor_register(cursor, arch->fp, cfa))
		return false;
	*cfa -= rule->offsets[arch->fp];
	return true;
}

static bool step_simple(const struct frame_rule *rule, struct user_cursor *cursor)
{
	uint32_t sp = cursor->arch->sp, known = cursor->known & rule->kept;
	uint64_t cfa;

	if (user_cursor_register(cursor, rule->cfa_register, &cfa))
		cfa += rule->cfa_offset;
	else if (rule->cfa_register != sp || !find_cfa_by_frame_pointer(rule, cursor, &cfa))
		return false;
	for (uint32_t left = rule->saved; left; left &= left - 1) {
		int reg = __builtin_ctz(left);
		uint64_t slot = cfa + rule->offsets[reg];

		if (user_cursor_read(cursor, slot, &cursor->regs[reg]) ||
		    is_popped(cursor, reg, slot))
			known |= REG_BIT(reg);
	}
	if (!(rule->saved & REG_BIT(sp))) {
		cursor->regs[sp] = cfa;
		known |= rule->loses_sp ? 0 : REG_BIT(sp);
	}
	cursor->known = known;
	return true;
}

static bool recover(Dwarf_Frame *frame, const struct user_cursor *cursor, uint64_t cfa, int reg,
		    uint64_t *value)
{
	const struct arch *arch = cursor->arch;
	struct location at;
	uint64_t slot;

	if (!locate(arch, frame, reg, &at))
		return false;
	if (!at.count && reg == arch->sp) {
		*value = cfa;
		return true;
	}
	if (!at.count)
		return (REG_BIT(reg) & kept_unmentioned(arch)) &&
		       user_cursor_register(cursor, reg, value);
	if (at.count == 1 && at.ops->atom == DW_OP_regx)
		return user_cursor_register(cursor, from_dwarf(arch, at.ops->number), value);
	if (at.ops[at.count - 1].atom == DW_OP_stack_value)
		return user_cursor_evaluate(cursor, at.ops, at.count - 1, &cfa, value);
	if (!user_cursor_evaluate(cursor, at.ops, at.count, &cfa, &slot))
		return false;
	return user_cursor_read(cursor, slot, value) ||
	       (is_popped(cursor, reg, slot) && user_cursor_register(cursor, reg, value));
}

static bool step_general(Dwarf_Frame *frame, struct user_cursor *cursor)
{
	const struct user_cursor callee = *cursor;
	Dwarf_Op *ops;
	size_t count;
	uint64_t cfa;

	if (dwarf_frame_cfa(frame, &ops, &count) ||
	    !user_cursor_evaluate(&callee, ops, count, NULL, &cfa))
		return false;
	cursor->known = 0;
	for (int reg = 0; reg < SAMPTRACE_USER_REGS; reg++)
		if (recover(frame, &callee, cfa, reg, &cursor->regs[reg]))
			cursor->known |= REG_BIT(reg);
	return cursor->known & REG_BIT(cursor->arch->sp);
}

/*
 * Whether the frame pointer is still the caller's, so that following it would skip a frame. A
 * function that has made a call has the link register pointing into itself, and one that has set
 * up its frame has a copy of that register there.
 */
static bool is_leaf(const struct user_rule *rule, const struct user_cursor *cursor)
{
	const struct arch *arch = cursor->arch;
	uint64_t start = cursor->regs[arch->ip] - rule->code_offset, link, copy;

	if (!rule->code_size || !cursor->interrupted || arch->link == arch->ip ||
	    !user_cursor_register(cursor, arch->link, &link))
		return false;
	link &= cursor->address_mask;
	if (link - 1 - start < rule->code_size)
		return false;
	return !user_cursor_read(cursor, cursor->regs[arch->fp] + 8, &copy) ||
	       (copy & cursor->address_mask) != link;
}

bool user_rule_step(const struct user_rule *rule, struct user_cursor *cursor)
{
	const struct arch *arch = cursor->arch;
	const struct frame_rule *frame = is_leaf(rule, cursor) ? &arch->leaf : &rule->frame;
	/* Stacks unwind upwards. Only a function that has made no call can have nothing on it. */
	uint64_t lowest = cursor->regs[arch->sp] + !cursor->interrupted, address;

	cursor->has_changed_stack |= rule->changes_stack;
	if (!(rule->general ? step_general(rule->general, cursor) : step_simple(frame, cursor)) ||
	    !user_cursor_register(cursor, frame->return_register, &address))
		return false;
	/* The call overwrote what the caller had in that register. */
	cursor->known = (cursor->known & ~REG_BIT(frame->return_register)) | REG_BIT(arch->ip);
	cursor->regs[arch->ip] = address & cursor->address_mask;
	cursor->interrupted = frame->signal;
	return frame->signal || rule->changes_stack || cursor->regs[arch->sp] >= lowest;
}
