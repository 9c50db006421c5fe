# SPDX-License-Identifier: GPL-2.0

obj-m := samptrace.o
samptrace-y := $(addprefix kmod/, \
	main.o netlink.o refuse.o status.o session.o guard.o probe.o \
	probes/lock.o probes/lock_sample.o probes/lock_class.o probes/lock_totals.o probes/slab.o \
	probes/wait.o probes/spin_wait.o probes/wait_slots.o probes/contention.o \
	probes/hold.o probes/run_time.o \
	probes/mmap.o probes/malloc.o probes/switch.o probes/switch_cause.o probes/syscall.o \
	probes/task_state.o probes/process_totals.o probes/func.o \
	sampler.o totals.o stream.o filter.o symbols.o caller.o \
	context.o hook.o ftrace.o kprobe.o tracepoint.o inflight.o)
samptrace-$(CONFIG_PREEMPT_RT) += kmod/probes/rt.o
samptrace-$(CONFIG_X86_64) += $(addprefix kmod/arch/x86/, direct.o stubs.o stack.o text.o)
samptrace-$(CONFIG_ARM64) += $(addprefix kmod/arch/arm64/, stack.o text.o)

# The requirements come first, to name the cause of whatever else would fail.
ccflags-y := -I$(src)/include -I$(src)/kmod -I$(src)/kmod/arch/$(SRCARCH) \
	-include $(src)/kmod/requirements.h '-Dpr_fmt(fmt)=KBUILD_MODNAME ": " fmt'
asflags-y := -I$(src)/kmod/arch/$(SRCARCH)

# This code runs inside ftrace's call sites, so it must not have any of its own.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
