# SPDX-License-Identifier: GPL-2.0

obj-m := samptrace.o

# Every source in these folders is built, so a new probe needs no line here.
st_folders := control probes probes/lock probes/malloc probes/memory probes/switch probes/tracepoint probes/shared core attach arch/$(SRCARCH) base
st_sources := $(sort $(wildcard $(st_folders:%=$(src)/kmod/%/*.[cS])))
st_arch_has = $(wildcard $(src)/kmod/arch/$(SRCARCH)/$(1))
st_direct := $(and $(call st_arch_has,stubs.S),$(CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS))
st_callback := $(and $(if $(st_direct),,y),$(call st_arch_has,redirect.h),$(strip \
	$(CONFIG_DYNAMIC_FTRACE_WITH_REGS) $(CONFIG_DYNAMIC_FTRACE_WITH_ARGS)))
st_stubs := $(st_direct)$(st_callback)
st_unused := $(if $(CONFIG_PREEMPT_RT),,probes/lock/rt) \
	$(if $(st_stubs),,attach/direct arch/$(SRCARCH)/stubs) \
	$(if $(st_direct),,attach/patch_direct) $(if $(st_callback),,attach/patch_callback) \
	$(if $(CONFIG_DYNAMIC_FTRACE),,attach/ftrace) $(if $(CONFIG_CGROUPS),,core/cgroups core/cgroup_totals) \
	$(if $(CONFIG_KRETPROBES),,attach/kprobe attach/kprobe_switch)
st_stems := main $(filter-out $(st_unused),$(basename $(st_sources:$(src)/kmod/%=%)))
samptrace-y := $(st_stems:%=kmod/%.o)

st_flags := -I$(src)/include -I$(src)/kmod -I$(src)/kmod/arch/$(SRCARCH) -I$(obj) \
	-DST_HAS_STUBS=$(if $(st_stubs),1,0)
asflags-y := $(st_flags)
# The requirements come first, to name the cause of whatever else would fail.
ccflags-y := $(st_flags) -std=gnu11 -include $(src)/kmod/base/requirements.h \
	'-Dpr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# This code runs inside ftrace's call sites, so it must not have any of its own.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# Every sample of a lock runs through these. Ubuntu's run-time checks and its clearing of registers
# would add a quarter to its cost, so they are left out here, except in a kernel for debugging.
st_hot := $(if $(CONFIG_KASAN),,kmod/attach/direct.o kmod/probes/lock/sample.o kmod/probes/shared/slab.o)
$(foreach each,$(st_hot),$(eval CFLAGS_REMOVE_$(each) := -fzero-call-used-regs=%))
$(foreach each,$(st_hot) $(notdir $(st_hot)),$(eval UBSAN_SANITIZE_$(each) := n))

quiet_cmd_features = GEN     $@
      cmd_features = $(CONFIG_SHELL) $(src)/kmod/base/find-features $< $(objtree)/Module.symvers \
	$(CC) $(filter-out -Wp$(comma)%,$(c_flags)) \
	$(if $(CONFIG_CC_IS_CLANG),-ferror-limit=0) >$@

$(obj)/st_features.h: $(src)/kmod/base/features.in $(src)/kmod/base/find-features \
		      $(wildcard $(objtree)/Module.symvers) FORCE
	$(call if_changed,features)

$(samptrace-y:%=$(obj)/%): $(obj)/st_features.h
targets += st_features.h
