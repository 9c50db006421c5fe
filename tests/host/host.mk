# SPDX-License-Identifier: GPL-2.0

build/tests/make-example: tests/host/make-example.c $(filter-out %/main.o,$(CLIENT_OBJECTS))
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE) -o $@ $(filter %.c %.o,$^) $(CLIENT_LIBS)

# The host tests need both.
build/tests/make-recording: | build/tests/make-example
