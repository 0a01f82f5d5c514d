# The checks of style and structure. Each lint-NAME target can also be made alone.

##@ Lint
CODE_FOLDERS := $(LAYERS) tasks tests bench
FORMATTED = $(call find,$(CODE_FOLDERS),-name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' \
            -o -name '*.[ch]pp')
# The double of ROCm is left out, since it compiles only where ROCm's headers are.
TIDIED = $(patsubst %.c,$(BUILD)/tidy/%.ok,\
         $(call find,$(CODE_FOLDERS),-name '*.c' ! -path 'tests/hip/double/*'))
TYPED = scripts/check-layers scripts/check-names scripts/man-page tests/run tests/e2e/support.py \
        $(call find,$(filter-out tests tasks,$(CODE_FOLDERS)),-name '*.py')
SHELL_SCRIPTS = $(shell grep -lE '^.!/.*[/ ](ba)?sh$$' scripts/* .ci/* eval/host/remote/*.sh tests/cluster/servers \
                tests/agents/isolated)
MANUALS = $(call find,man,-name '*.[15]')

LINTERS ?= build/linters
LINT_CHECKS := lint-format lint-tidy lint-python lint-shell lint-layers lint-names lint-man

.PHONY: lint format $(LINT_CHECKS)

lint: ## check format, style, layers and names; goes on after a failure
	@$(MAKE) $(PARALLEL) --keep-going --output-sync $(LINT_CHECKS)

format: $(LINTERS)/installed ## reformat the C and Python files
	@clang-format -i $(FORMATTED)
	@$(LINTERS)/bin/ruff format --quiet

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-tidy: $(TIDIED)

# Depending on the object file makes a source be checked again when one of its headers changes.
$(TIDIED): $(BUILD)/tidy/%.ok: $(BUILD)/obj/%.o .clang-tidy
	@mkdir -p $(@D)
	@echo "TIDY $*.c"
	@clang-tidy --quiet $*.c -- $(filter-out $(WARNINGS),$(COMPILE_FLAGS)) -fno-caret-diagnostics
	@touch $@

$(LINTERS)/installed: .ci/linters.txt
	python3 -m venv $(LINTERS)
	$(LINTERS)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

lint-python: $(LINTERS)/installed
	@$(LINTERS)/bin/ruff check --quiet
	@$(LINTERS)/bin/ruff format --quiet --check
	@$(LINTERS)/bin/mypy --no-error-summary $(TYPED)

lint-shell:
	@shellcheck $(SHELL_SCRIPTS)

lint-layers:
	@scripts/check-layers

lint-names:
	@scripts/check-names $(LAYERS)

lint-man:
	@$(if $(MANUALS),mandoc -Tlint $(MANUALS))
