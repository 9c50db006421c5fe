# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build

# ARCH=arm64 on x86-64, or the reverse, builds into build/$(CROSS), unless CC names a compiler.
debian_name = $(subst aarch64,arm64,$(subst x86_64,amd64,$(1)))
OTHER_ARCH := $(filter-out $(call debian_name,$(shell uname -m)),amd64 arm64)
CROSS := $(if $(filter default,$(origin CC)),$(filter $(OTHER_ARCH),$(call debian_name,$(ARCH))))

# As pkg-config names them, each with the oldest version that will do.
MINIMUMS := libnl-genl-3.0:3.4 glib-2.0:2.66 json-c:0.14 libbpf:0.3 libdw:0.183 libelf:0.183 \
	libzstd:1.4.8 libxxhash:0.8.0 libseccomp:2.5 ncursesw:6.1 libprotobuf-c:1.3.3 zlib:1.2.11 \
	libkmod:28 liblzma:5.2.5
LIBRARIES := $(foreach each,$(MINIMUMS),$(firstword $(subst :, ,$(each))))
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wformat=2 \
	-Wno-missing-field-initializers
LIBRARY_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
GLIB_API := $(patsubst %,-DGLIB_VERSION_%=GLIB_VERSION_2_66,MIN_REQUIRED MAX_ALLOWED)
CLIENT_FLAGS = -std=gnu11 -D_GNU_SOURCE -DXXH_INLINE_ALL $(GLIB_API) -Iinclude -Iclient $(LIBRARY_FLAGS)
CLIENT_LIBS = -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) -liberty -ldl -lm -pthread
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
COMPILE = $(CC) $(CLIENT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP

CLIENT_SOURCES := $(wildcard client/*.c client/*/*.c client/*/*/*.c)
CLIENT_OBJECTS := $(CLIENT_SOURCES:%.c=build/%.o)

.PHONY: all module no-module clean libraries cross-client
# The client alone can read recordings, so only a KDIR that was asked for has to exist.
all: $(if $(CROSS),cross-client,samptrace-ctl)
	@$(MAKE) --no-print-directory \
		$(if $(if $(CROSS),,$(wildcard $(KDIR)))$(filter-out file,$(origin KDIR)),module,no-module)

cross-client:
	+@scripts/cross-make $(OTHER_ARCH) samptrace-ctl

ifneq ($(CROSS),)
module: export CROSS_COMPILE ?= $(subst arm64,aarch64,$(subst amd64,x86_64,$(CROSS)))-linux-gnu-
no-module:
	@echo "build/$(CROSS)/samptrace-ctl is built. For samptrace.ko, name headers with KDIR=" >&2
else
no-module:
	@echo "samptrace-ctl is built. For samptrace.ko, install linux-headers-$$(uname -r)," \
		"or name other headers with KDIR=" >&2
endif

module:
	+@scripts/build-module '$(KDIR)' samptrace.ko

libraries:
	@packaging/check-libraries $(MINIMUMS)

build/client/%.o: client/%.c | libraries
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(COMPILE) -c -o $@ $<

# It goes into other people's programs, musl's too, so it needs nothing that only glibc has.
libsamptrace-preload.so: $(wildcard preload/*.[ch]) include/samptrace_record.h
	@echo '  LD      $@'
	@$(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -O2 -U_FORTIFY_SOURCE \
		-fno-builtin -fno-stack-protector -fasynchronous-unwind-tables -fPIC -fvisibility=hidden \
		-shared $(LDFLAGS) -Wl,-z,now -o $@ $(filter %.c,$^) -Wl,--as-needed -ldl

samptrace-ctl: $(CLIENT_OBJECTS) | libsamptrace-preload.so
	@echo '  LD      $@'
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CLIENT_LIBS)

clean:
	rm -rf build samptrace-ctl libsamptrace-preload.so samptrace.ko

include tests/Makefile $(wildcard client/*/*.mk packaging/*.mk tests/*/*.mk)
-include $(CLIENT_OBJECTS:.o=.d)
