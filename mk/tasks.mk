# make test-tasks goes through every bundled task in each of its types: the reference against an
# independent answer, the start on the cpu device, and all files through NVIDIA's compilers.
# make test-tasks-gpu runs the starts and the baselines on a GPU.
# TASKS="dot fft:bf16" chooses a few; tests/gpu/test_bundled.py has more settings.

CI_TARGETS += test-tasks

.PHONY: test-tasks test-tasks-gpu

$(BUILD)/run-references: $(call objects,tests/tasks/run_references.c) $(LIBRARY)
	@$(LINK) $^ $(call libraries,$(WORKER_PACKAGES)) -o $@

test-tasks: torch-venv
	@scripts/prerequisites build run test
	@$(MAKE) $(PARALLEL) all $(BUILD)/run-references
	@KBENCH_BUILD=$(BUILD) $(TORCH_PYTHON) tests/run --folder tests/tasks --timeout 3600 $(TESTS)

test-tasks-gpu:
	@$(MAKE) $(PARALLEL) all
	@KBENCH_BUILD=$(BUILD) python3 tests/gpu/test_bundled.py -v

# The winners of docs/results.md, on a GPU. PYTHON must have PyTorch, unless OPTIONS=--no-peers.
.PHONY: bench-results
bench-results: $(PROGRAMS)
	@KBENCH_BUILD=$(BUILD) $(or $(PYTHON),python3) bench/results.py $(OPTIONS)
