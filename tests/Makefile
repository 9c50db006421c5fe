# SPDX-License-Identifier: GPL-2.0
# Included from the top Makefile.

SANITIZED_OBJECTS := $(patsubst %.c,build/sanitized/%.o,$(filter-out client/main.c,$(CLIENT_SOURCES)))
UNIT_TESTS := $(patsubst tests/unit/%.c,build/unit/%,$(wildcard tests/unit/test_*.c))
WORKLOADS := $(patsubst tests/workloads/%.c,build/tests/%,$(wildcard tests/workloads/*.c)) \
	build/tests/mapper32
# With the sanitizers, -O2 takes four times as long to compile.
COMPILE_SANITIZED = $(COMPILE) $(SANITIZE) -Og

build/sanitized/%.o: %.c | libraries
	@mkdir -p $(@D)
	@echo '  CC      $< (sanitized)'
	@$(COMPILE_SANITIZED) -c -o $@ $<

build/sanitized/client.a: $(SANITIZED_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

build/unit/%: tests/unit/%.c build/sanitized/client.a
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE_SANITIZED) -Wno-unused-parameter -I. -o $@ $< build/sanitized/client.a \
		$(CLIENT_LIBS) -lcmocka

build/tests/%: tests/workloads/%.c
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE) -fomit-frame-pointer -o $@ $< -pthread

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

build/tests/mapper32: tests/workloads/mapper32-$(MACHINE).S
	@mkdir -p $(@D)
	@echo '  AS      $<'
ifeq ($(MACHINE),aarch64)
	@arm-linux-gnueabihf-as -o $@.o $< && arm-linux-gnueabihf-ld -o $@ $@.o
else
	@$(CC) -m32 -static -nostdlib -o $@ $<
endif

# One program under each allocator. The libraries are this machine's, so not for another's guest.
ALLOCS := $(addprefix build/tests/allocs-,glibc static static-pie stripped jemalloc tcmalloc mimalloc musl musl-static)
ifeq ($(MACHINE),$(shell uname -m))
WORKLOADS += $(ALLOCS)
endif
allocs_with_static := -static -DSTATIC
allocs_with_stripped := -static -s -DSTATIC
allocs_with_jemalloc := -l:libjemalloc.so.2
allocs_with_tcmalloc := -l:libtcmalloc_minimal.so.4
allocs_with_mimalloc := -l:libmimalloc.so.2 -DMIMALLOC
allocs_with_musl-static := -static
# Its first segment is code, which exec maps over the whole image and then cuts down.
allocs_with_static-pie := -static-pie -DSTATIC -Wl,-z,noseparate-code

$(ALLOCS): build/tests/allocs-%: tests/workloads/allocs.c
	@mkdir -p $(@D)
	@echo '  CC      $@'
	@$(if $(findstring musl,$*),musl-gcc -D_GNU_SOURCE,$(CXX) -x c++) -O1 -g -fno-builtin -Wall -Wextra \
		-Werror -o $@ $< -Wl,--no-as-needed $(allocs_with_$*)

# The same program, with its return addresses signed.
ifeq ($(MACHINE),aarch64)
WORKLOADS += build/tests/mapper-signed
build/tests/mapper-signed: tests/workloads/mapper.c
	@mkdir -p $(@D)
	@echo '  CC      $@'
	@$(COMPILE) -fomit-frame-pointer -mbranch-protection=standard -o $@ $< -pthread
endif

-include $(SANITIZED_OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(WORKLOADS:=.d)

# A client of another release, which the module's tests expect to be turned away.
build/tests/samptrace-ctl-other: client/transport/module.c $(filter-out %/module.o,$(CLIENT_OBJECTS))
	@mkdir -p $(@D)
	@echo '  CC      $@'
	@$(COMPILE) -DSAMPTRACE_VERSION='"0.0.0-other"' -o $@ $(filter %.c %.o,$^) $(CLIENT_LIBS)

KERNELS ?= $(if $(CROSS),6.12,6.12 6.1 6.12-rt 6.1-rt)
KERNEL ?= $(firstword $(KERNELS))
ifneq ($(CROSS),)
with_arch = $(foreach name,$(1),$(name)$(if $(findstring -$(CROSS),$(name)),,-$(CROSS)))
override KERNELS := $(call with_arch,$(KERNELS))
override KERNEL := $(call with_arch,$(KERNEL))
endif
# Not empty if a guest has the other architecture.
FOREIGN = $(findstring -$(OTHER_ARCH),$(KERNELS) $(KERNEL))
GUEST_MODULES := $(KERNELS:%=modules-%)
# A regular expression, whose dollar signs are its own.
override CASE := $(value CASE)
export KERNELS GUESTS CASE MINUTES TIER

.PHONY: check test test-all lint test-unit test-host test-vm test-debug test-newest test-arm64 soak
.PHONY: test-ibt test-kernels test-configs test-guide test-postgres test-languages demo shell for-guest for-other-guest $(GUEST_MODULES)

$(GUEST_MODULES): modules-%:
	+@tests/vm/build-modules $* -s

for-guest: samptrace-ctl $(WORKLOADS) build/tests/samptrace-ctl-other $(GUEST_MODULES) \
	$(if $(FOREIGN),for-other-guest)

for-other-guest:
	+@scripts/cross-make $(OTHER_ARCH) for-guest KERNEL=

# $(call prepare,JOB,TARGETS): the packages must be there before make asks pkg-config.
prepare = scripts/install-packages $(1) $(if $(FOREIGN),cross) && $(MAKE) -s -j$$(nproc) $(2)

# tests/run builds the modules, so that one that fails is counted and the rest goes on.
GUEST_PROGRAMS := for-guest GUEST_MODULES=
TEST_PROGRAMS := $(GUEST_PROGRAMS) build/tests/make-recording $(UNIT_TESTS)

check:
	+@$(call prepare,test,samptrace-ctl $(WORKLOADS) $(UNIT_TESTS))
	@TIER=check KERNELS=$(KERNEL) tests/run lint vm unit

test:
	+@$(call prepare,test,$(TEST_PROGRAMS))
	@tests/run lint vm host checks unit

test-all:
	+@$(call prepare,all,$(TEST_PROGRAMS) for-other-guest)
	@TIER=all KERNEL=$(KERNEL) tests/run lint debug soak newest kernels vm packages configs ibt guide postgres languages fuzz arm64 host checks unit

lint:
	@scripts/install-packages test
	@tests/run lint

test-unit:
	+@$(call prepare,test,samptrace-ctl $(UNIT_TESTS))
	@tests/run unit

test-host:
	+@$(call prepare,test,samptrace-ctl build/tests/make-recording)
	@tests/run host checks

test-vm:
	+@$(call prepare,test,$(GUEST_PROGRAMS))
	@tests/run vm

# The debug kernel's guests never sleep, and one more would only slow the others.
test-debug soak test-all: export JOBS ?= $(shell nproc)

test-debug test-newest test-kernels soak:
	+@$(call prepare,other-kernels,$(GUEST_PROGRAMS))
	@tests/run $(@:test-%=%)

test-guide:
	@scripts/install-packages test
	@KERNEL=$(KERNEL) tests/run guide

test-postgres:
	+@$(call prepare,other-kernels,samptrace-ctl)
	@KERNEL=$(KERNEL) tests/run postgres

test-languages:
	+@$(call prepare,other-kernels,samptrace-ctl)
	@KERNEL=$(KERNEL) tests/run languages

test-ibt:
	+@$(call prepare,other-kernels,samptrace-ctl)
	@tests/run ibt

test-arm64:
	+@$(call prepare,other-kernels cross,$(GUEST_PROGRAMS) for-other-guest)
	@tests/run arm64

test-configs:
	@scripts/install-packages other-kernels
	@tests/run configs

demo:
	+@$(call prepare,guest,$(if $(FOREIGN),cross-client,samptrace-ctl) modules-$(KERNEL) KERNELS=$(KERNEL))
	@tests/vm/boot -k $(KERNEL) tests/vm/demo

shell:
	+@$(call prepare,guest,for-guest KERNELS=$(KERNEL))
	@tests/vm/boot -k $(KERNEL) -i -t 0 tests/vm/shell
