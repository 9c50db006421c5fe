# SPDX-License-Identifier: GPL-2.0
# Included from the top Makefile.

SANITIZED_OBJECTS := $(patsubst %.c,build/sanitized/%.o,$(filter-out client/main.c,$(CLIENT_SOURCES)))
UNIT_TESTS := $(patsubst tests/unit/%.c,build/unit/%,$(wildcard tests/unit/test_*.c))
WORKLOADS := $(patsubst tests/workloads/%.c,build/tests/%,$(wildcard tests/workloads/*.c)) \
	build/tests/mapper32

build/sanitized/%.o: %.c | libraries
	@mkdir -p $(@D)
	@echo '  CC      $< (sanitized)'
	@$(COMPILE) $(SANITIZE) -c -o $@ $<

build/sanitized/client.a: $(SANITIZED_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

build/unit/%: tests/unit/%.c build/sanitized/client.a
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE) $(SANITIZE) -Wno-unused-parameter -I. -o $@ $< build/sanitized/client.a \
		$(CLIENT_LIBS) -lcmocka

build/tests/%: tests/workloads/%.c
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE) -fomit-frame-pointer -o $@ $< -pthread

build/tests/mapper32: tests/workloads/mapper32.S
	@mkdir -p $(@D)
	@echo '  AS      $<'
	@$(CC) -m32 -static -nostdlib -o $@ $<

-include $(SANITIZED_OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(WORKLOADS:=.d)

# A client of another release, which the module's tests expect to be turned away.
build/tests/samptrace-ctl-other: client/transport/module.c $(filter-out %/module.o,$(CLIENT_OBJECTS))
	@mkdir -p $(@D)
	@echo '  CC      $@'
	@$(COMPILE) -DSAMPTRACE_VERSION='"0.0.0-other"' -o $@ $(filter %.c %.o,$^) $(CLIENT_LIBS)

KERNELS ?= 6.12 6.1 6.12-rt 6.1-rt
KERNEL ?= $(firstword $(KERNELS))
GUEST_MODULES := $(KERNELS:%=modules-%)
# A regular expression, whose dollar signs are its own.
override CASE := $(value CASE)
export KERNELS GUESTS CASE MINUTES

.PHONY: test lint test-unit test-host test-vm test-debug test-newest test-arm64 soak
.PHONY: demo shell for-guest $(GUEST_MODULES)

$(GUEST_MODULES): modules-%:
	+@tests/vm/build-modules $* -s

for-guest: samptrace-ctl $(WORKLOADS) build/tests/samptrace-ctl-other $(GUEST_MODULES)

# $(call prepare,JOB,TARGETS): the packages must be there before make asks pkg-config.
prepare = scripts/install-packages $(1) && $(MAKE) --no-print-directory -j$$(nproc) $(2)

test:
	+@$(call prepare,test,for-guest build/tests/make-recording $(UNIT_TESTS))
	@tests/run host lint unit vm

lint:
	@scripts/install-packages test
	@tests/run lint

test-unit:
	+@$(call prepare,test,samptrace-ctl $(UNIT_TESTS))
	@tests/run unit

test-host:
	+@$(call prepare,test,samptrace-ctl build/tests/make-recording)
	@tests/run host

test-vm:
	+@$(call prepare,test,for-guest)
	@tests/run vm

test-debug:
	@scripts/install-packages other-kernels
	+@$(MAKE) --no-print-directory test-vm KERNELS=debug

soak:
	+@$(MAKE) --no-print-directory test-debug GUESTS=soak

test-newest:
	@scripts/install-packages other-kernels
	+@$(MAKE) --no-print-directory test-vm KERNELS=newest

test-arm64:
	@scripts/install-packages other-kernels
	scripts/lint module-6.1-arm64
	scripts/lint module-6.12-arm64

demo:
	+@$(call prepare,guest,samptrace-ctl modules-$(KERNEL) KERNELS=$(KERNEL))
	@tests/vm/boot -k $(KERNEL) tests/vm/demo

shell:
	+@$(call prepare,guest,for-guest KERNELS=$(KERNEL))
	@tests/vm/boot -k $(KERNEL) -i -t 0 tests/vm/shell
