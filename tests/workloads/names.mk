# SPDX-License-Identifier: GPL-2.0
# Included from the top Makefile. The programs of tests/vm/cases/names.py, for this machine's own
# architecture.

GO := GOCACHE=$(CURDIR)/build/go-cache GOPATH=$(CURDIR)/build/go-path CGO_ENABLED=0 GOPROXY=off \
	/usr/lib/go-1.19/bin/go
NEW_FLAGS_libstdc++ := -static
NEW_FLAGS_jemalloc := -l:libjemalloc_pic.a -lm
NEW_FLAGS_tcmalloc := -l:libtcmalloc_minimal.a
NEW_FLAGS_mimalloc := -Wl,--no-as-needed -l:libmimalloc.so.2
NAMED_PROGRAMS := $(addprefix build/tests/,grower grower-stripped vsftpd \
	$(addprefix large-new-,libstdc++ jemalloc tcmalloc mimalloc))

build/tests/grower-stripped: GO_FLAGS := -ldflags='-s -w'
build/tests/grower build/tests/grower-stripped: tests/workloads/grower.go
	@echo '  GO      $@'
	@$(GO) build $(GO_FLAGS) -o $@ $<

build/tests/large-new-%: tests/workloads/large-new.cc
	@mkdir -p $(@D)
	@echo '  CXX     $@'
	@$(CXX) -std=c++17 -O2 -Wall -Werror -o $@ $< $(NEW_FLAGS_$*) -pthread

build/tests/vsftpd:
	@mkdir -p $(@D)
	@server=$$(tests/host/fetch-tool vsftpd) && rm -rf $@-debug && \
		cp -r "$$server-debug" $@-debug && cp "$$server" $@

build/unit/test_user_go: | build/tests/grower-stripped

GUEST_PROGRAMS += $(NAMED_PROGRAMS)
TEST_PROGRAMS += $(NAMED_PROGRAMS)
