# SPDX-License-Identifier: GPL-2.0
# What the formats include from build/generated.

# In the order in which they run.
PAGE_SCRIPTS := $(patsubst %,client/output/page/%.js,common paths table charts flame main)

output_objects = $(foreach name,$(1),build/client/output/$(name).o build/sanitized/client/output/$(name).o)

$(call output_objects,html pprof): CLIENT_FLAGS += -Ibuild/generated
$(call output_objects,html): build/generated/page.css.inc build/generated/page.js.inc
$(call output_objects,pprof): build/generated/profile.pb-c.h

build/generated/page.css.inc: client/output/page/style.css
build/generated/page.js.inc: $(PAGE_SCRIPTS)
build/generated/page.css.inc build/generated/page.js.inc:
	@mkdir -p $(@D)
	@echo '  EMBED   $@'
	@od -An -v -tu1 $^ >$@.new && sed -i 's/[0-9]\+/&,/g' $@.new && mv $@.new $@

build/generated/profile.pb-c.h: client/output/profile.proto
	@command -v protoc-c >/dev/null || { \
		echo "protoc-c is missing; 'scripts/install-packages build' installs it." >&2; exit 1; }
	@mkdir -p $(@D)
	@echo '  PROTOC  $<'
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<
