# SPDX-License-Identifier: GPL-2.0

# A client whose top has so little room for names that a guest test can fill it.
build/tests/samptrace-ctl-cramped: client/cmd/top.c $(filter-out %/cmd/top.o,$(CLIENT_OBJECTS))
	@mkdir -p $(@D)
	@echo '  CC      $@'
	@$(COMPILE) -DMAX_NAME_BYTES='(1 << 20)' -o $@ $(filter %.c %.o,$^) $(CLIENT_LIBS)

for-guest: build/tests/samptrace-ctl-cramped
