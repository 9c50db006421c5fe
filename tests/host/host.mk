# SPDX-License-Identifier: GPL-2.0

build/tests/make-example: tests/host/make-example.c $(filter-out %/main.o,$(CLIENT_OBJECTS))
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE) -o $@ $(filter %.c %.o,$^) $(CLIENT_LIBS)

build/tests/record-subject: tests/host/record-subject.c \
		$(filter-out %/main.o %/unwind/stacks.o,$(CLIENT_OBJECTS))
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE) -Wno-unused-parameter -I. -o $@ $< $(filter %.o,$^) $(CLIENT_LIBS) -lcmocka

-include build/tests/record-subject.d

# The host tests need all three.
build/tests/make-recording: | build/tests/make-example build/tests/record-subject
