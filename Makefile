# Builds the two programs. The files in mk/ hold the other targets, by subject. `make help` lists
# every target that has a "##" comment, under the "##@" heading that precedes it.

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
            -Wformat=2 -Wno-format-truncation -Wvla -Wundef $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)

# GCC's sanitizers are linked statically, since as shared libraries ASan and UBSan clash, and UBSan
# then ignores the log_path that the tests watch.
SANITIZER_RUNTIME := $(if $(SANITIZE),$(if $(findstring clang,$(CC)),,-static-libasan -static-libubsan))

WORKER_PACKAGES := libcjson libseccomp
PACKAGES := $(WORKER_PACKAGES) ncursesw libcurl sqlite3 libgit2 libdeflate
package_flags = $(shell pkg-config $(1) $(2))

# pkg-config is asked once, on first use, so that `make run` can install the packages beforehand.
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(filter -I%,\
                 $(call package_flags,--cflags,$(PACKAGES) libxxhash))))$(PACKAGE_CFLAGS)
COMPILE_FLAGS = -std=c17 -D_GNU_SOURCE -I. -pthread $(WARNINGS) $(PACKAGE_CFLAGS) $(CPPFLAGS)
LINK = $(CC) $(CFLAGS) $(SANITIZER) $(SANITIZER_RUNTIME) $(LDFLAGS) -pthread -Wl,--as-needed
libraries = $(call package_flags,--libs,$(1)) -lm -ldl $(LDLIBS)

find = $(sort $(shell find $(1) -type f \( $(2) \) 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

LAYERS := base spec core eval llm sessions project app tui cli
MAINS := cli/main.c eval/worker_main.c
INJECTED_SOURCES := $(wildcard project/capture/inject/*.c)
SOURCES := $(filter-out $(MAINS) $(INJECTED_SOURCES),$(call find,$(LAYERS),-name '*.c'))
ASSETS := $(call find,tasks recordings themes llm/prompts,-true) \
          $(call find,eval/worker/cuda/include eval/worker/cpu/include eval/protocol/harness,-true) \
          $(call find,eval/worker/hip/include spec/kernel/portable,! -name '.*') \
          $(call find,project/export,! -name '*.[ch]') \
          $(call find,eval,-name '*.py') eval/host/remote/bootstrap.sh \
          $(call find,sessions,-name '*.sql') spec/task/dtype_codes.h spec/kernel/structs.cuh \
          cli/manual.roff
LIBRARY := $(BUILD)/libkbench.a
PROGRAMS := $(BUILD)/kbench-tui $(BUILD)/kbench-worker

# A recipe that calls make again passes this, which uses every core unless the user chose a number.
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.DELETE_ON_ERROR:
.PHONY: all run clean help

##@ Build
all: $(PROGRAMS) ## build kbench-tui and kbench-worker into build/ (the default)

run: ## install missing packages, build, and open a search
	@scripts/prerequisites build run
	@$(MAKE) $(PARALLEL) all
	$(BUILD)/kbench-tui run rmsnorm

# The packages are checked first, since a list of them helps more than one missing header's name.
$(BUILD)/prerequisites: scripts/prerequisites
	@scripts/prerequisites --no-install build
	@mkdir -p $(@D)
	@touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/prerequisites
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) $(SANITIZER) -MMD -MP -c $< -o $@

# The cpu device's scheduler leaves functions and resumes them on other stacks, which would corrupt
# the records of stack frames that ASan and TSan keep. Its observers run on those stacks.
$(call objects,eval/worker/cpu/block.c eval/worker/cpu/watch.c eval/worker/sim/trace.c \
               eval/worker/sim/faults.c eval/worker/sim/regions.c): \
	SANITIZER += $(if $(SANITIZE),-fno-sanitize=address$(comma)thread)

# This list is rewritten only when the set of files changes, so that make notices a removed file.
$(BUILD)/files: FORCE
	@mkdir -p $(@D)
	@echo '$(SOURCES) $(ASSETS)' | cmp -s - $@ || echo '$(SOURCES) $(ASSETS)' > $@

# `capture` loads this library into users' programs, which have no sanitizer's runtime. It travels
# inside our programs, as one more asset.
INJECTED := $(BUILD)/obj/inject.so

$(INJECTED): $(INJECTED_SOURCES) $(wildcard project/capture/inject/*.h) project/capture/facts.h \
             | $(BUILD)/prerequisites
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) $(LDFLAGS) -s -shared -fPIC -fvisibility=hidden \
	    -Wl,-z,nodelete $(INJECTED_SOURCES) -ldl -o $@

$(BUILD)/obj/assets.o: scripts/embed $(ASSETS) $(INJECTED) $(BUILD)/files | $(BUILD)/prerequisites
	@mkdir -p $(@D)
	@echo "EMBED $@"
	@scripts/embed $(ASSETS) project/capture/inject.so=$(INJECTED) | $(CC) -I. -x c -c - -o $@

$(LIBRARY): $(call objects,$(SOURCES)) $(BUILD)/obj/assets.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/kbench-tui: $(call objects,cli/main.c) $(LIBRARY)
	@echo "LINK $@"
	@$(LINK) $^ $(call libraries,$(PACKAGES)) -o $@

$(BUILD)/kbench-worker: $(call objects,eval/worker_main.c) $(LIBRARY)
	@echo "LINK $@"
	@$(LINK) $^ $(call libraries,$(WORKER_PACKAGES)) -o $@

clean: ## remove build/
	rm -rf build

help: ## list the targets
	@awk -F ':.*## ' '/^##@/ { print "\n" substr($$0, 5) } \
	    /^[a-z].*:.*## / { printf "  %-18s%s\n", $$1, $$2 }' $(filter-out %.d,$(MAKEFILE_LIST))
	@echo
	@echo 'WERROR=1 turns warnings into errors. TESTS="expr screen" picks tests by words in their path.'
	@echo 'SANITIZE=address,undefined or SANITIZE=thread builds into a folder of its own.'

FORCE:

include $(addprefix mk/,install.mk test.mk integration.mk fuzz.mk lint.mk bench.mk)
-include $(call find,$(BUILD)/obj,-name '*.d')
