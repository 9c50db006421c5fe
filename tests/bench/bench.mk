# SPDX-License-Identifier: GPL-2.0
# Included from the top Makefile.

comma := ,
BENCH_PROGRAMS := build/tests/make-recording build/tests/name-locks build/tests/replay

$(BENCH_PROGRAMS): build/tests/%: tests/bench/%.c $(filter-out %/main.o,$(CLIENT_OBJECTS))
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE) -o $@ $(filter %.c %.o,$^) $(CLIENT_LIBS)

build/tests/replay: private CLIENT_LIBS += \
	$(patsubst %,-Wl$(comma)--wrap=%,read clock_gettime module_symbol module_cache module_status module_dump)

# Not empty if the part "arm64" will run, on another machine than that.
BENCH_CROSSES = $(and $(filter icount,$(or $(MODE),icount)),$(filter $(OTHER_ARCH),$(or $(PARTS),arm64)))

.PHONY: bench

ifeq ($(CROSS),)
bench: KERNELS = 6.1 6.12
endif
bench:
	+@$(call prepare,other-kernels $(if $(BENCH_CROSSES),cross),samptrace-ctl $(WORKLOADS) \
		$(BENCH_PROGRAMS) $(if $(BENCH_CROSSES),for-other-guest))
	+@KDIR='$(KDIR)' tests/bench/run

# Its exec is to find no library on the host's file system.
build/tests/chores: CFLAGS += -static
