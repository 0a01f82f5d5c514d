# make fuzz runs each libFuzzer target in tests/fuzz; make fuzz-NAME runs one. The seed and the
# count of runs are fixed, so a change passes or fails alike each time. To search further:
#   make fuzz-task FUZZ_FLAGS=-max_total_time=600
# An input that fails is saved in build/fuzz; the target's program there takes it as an argument.

FUZZ_CC ?= clang
# The fuzzer takes no hints from comparisons, since those hold addresses that differ between runs.
FUZZ_FLAGS ?= -seed=1 -runs=10000 -use_cmp=0 -reload=0

FUZZ := build/fuzz
FUZZ_NAMES := $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_SOURCES := $(call find,base spec project app/simulate llm/replies,-name '*.c' ! -path '*/inject/*') \
                $(wildcard core/tune/*.c) core/details.c core/findings.c \
                $(addprefix eval/host/triage/,counters.c diagnose.c line_work.c) \
                $(addprefix eval/worker/sim/,sites.c operations.c inlining.c) \
                llm/template.c llm/services/sse.c app/tools/mcp_messages.c eval/protocol/protocol.c
FUZZ_SANITIZER := -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
CI_TARGETS += fuzz

.PHONY: fuzz $(FUZZ_NAMES:%=fuzz-%)
fuzz: ## run a fuzzer on each parser; fuzz-NAME runs one (needs clang)
	@scripts/prerequisites build fuzz
	@$(MAKE) $(PARALLEL) --keep-going $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ)/obj/%.o: %.c
	@mkdir -p $(@D)
	@$(FUZZ_CC) $(filter-out $(WARNINGS),$(COMPILE_FLAGS)) -O1 -gline-tables-only $(FUZZ_SANITIZER) \
	    -MMD -MP -c $< -o $@

$(FUZZ)/libparsers.a: $(FUZZ_SOURCES:%.c=$(FUZZ)/obj/%.o) $(BUILD)/obj/assets.o
	@rm -f $@
	@$(AR) qcs $@ $^

# Before clang 17, ASan now and then fails to start a position-independent program on newer kernels.
$(FUZZ_NAMES:%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/obj/tests/fuzz/%.o $(FUZZ)/obj/tests/fuzz/fuzz.o \
                                      $(FUZZ)/libparsers.a
	@$(FUZZ_CC) $(FUZZ_SANITIZER) -no-pie -pthread $^ \
	    $(call libraries,libcjson libdeflate libgit2) -o $@

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(FUZZ)/%
	@rm -rf $<.corpus && mkdir $<.corpus
	@$< -max_len=2048 -timeout=60 -artifact_prefix=$<- $(FUZZ_FLAGS) $<.corpus tests/fuzz/seeds/$* \
	    >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@echo "FUZZ $*: $$(tail -n 1 $<.log)"

-include $(call find,$(FUZZ)/obj,-name '*.d')
