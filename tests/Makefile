# SPDX-License-Identifier: GPL-2.0
# Included from the top Makefile.

SANITIZED_OBJECTS := $(patsubst %.c,build/sanitized/%.o,$(filter-out client/main.c,$(CLIENT_SOURCES)))
UNIT_TESTS := $(patsubst tests/unit/%.c,build/unit/%,$(wildcard tests/unit/test_*.c))
WORKLOADS := $(patsubst tests/workloads/%.c,build/tests/%,$(wildcard tests/workloads/*.c))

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

-include $(SANITIZED_OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(WORKLOADS:=.d)
