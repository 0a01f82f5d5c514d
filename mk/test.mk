# The tests that download nothing but the system's packages. mk/integration.mk has the others.

##@ Test
.PHONY: test test-slow test-verdict test-programs test-gpu test-tasks-gpu test-amd ci-targets

DEVICE ?= cpu

test: ## run the quick tests
test-slow: ## run the long tests
test test-slow:
	@scripts/prerequisites build run test
	@$(MAKE) $(PARALLEL) test-programs
	@KBENCH_BUILD=$(BUILD) tests/run $(if $(filter test-slow,$@),--slow) $(TESTS)

test-verdict: $(PROGRAMS) ## try the cheating and honest kernels on DEVICE (default cpu)
	@KBENCH_BUILD=$(BUILD) KBENCH_DEVICE=$(DEVICE) tests/run --slow --verbose tests/verdict

test-gpu: ## run the tests that need an NVIDIA GPU; without one, each is skipped
	@$(MAKE) $(PARALLEL) all
	@KBENCH_BUILD=$(BUILD) PYTHONPATH=tests/e2e python3 -m unittest discover -s tests/gpu

# TASKS="dot fft:bf16" chooses a few tasks. tests/gpu/test_bundled.py has more settings.
test-tasks-gpu: ## run every bundled task's start and baseline on a GPU
	@$(MAKE) $(PARALLEL) all
	@KBENCH_BUILD=$(BUILD) python3 tests/gpu/test_bundled.py -v

test-amd: ## run the self-test on a machine with an AMD GPU
	@$(MAKE) $(PARALLEL) all
	@$(BUILD)/kbench-tui devices
	@$(BUILD)/kbench-tui check tests/forms/scale tests/forms/scale/reference.cu --device hip
	@KBENCH_BUILD=$(BUILD) KBENCH_DEVICE=hip tests/run --slow --jobs 1 --timeout 3600 \
	    tests/hip/test_card.py tests/verdict

# .ci/run makes the targets in CI_TARGETS besides the tests above and lint.
ci-targets:
	@echo $(CI_TARGETS)

# Every tests/unit/**/test_*.c is a cmocka program, linked with what lies in tests/support.
UNIT_SOURCES := $(call find,tests/unit,-name 'test_*.c')
SUPPORT_SOURCES := $(call find,tests/support,-name '*.c')
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(UNIT_SOURCES))

$(BUILD)/libsupport.a: $(call objects,$(SUPPORT_SOURCES))
	@rm -f $@
	@$(AR) qcs $@ $^

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/libsupport.a $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) $^ $(call libraries,$(PACKAGES) cmocka) -o $@

test-programs: $(PROGRAMS) $(UNIT_TESTS)
	@:

# Some tests of the pool start workers, which must lie beside them, and some read a double of NVML.
HOST_TESTS := $(BUILD)/tests/unit/eval/host
NVML_DOUBLE := $(HOST_TESTS)/libnvidia-ml.so.1
POOL_TESTS := $(addprefix $(HOST_TESTS)/,test_device_runners test_device_access test_pool test_worker)

$(POOL_TESTS) $(HOST_TESTS)/test_pairs: | $(HOST_TESTS)/kbench-worker
$(POOL_TESTS) $(HOST_TESTS)/test_nvidia: $(NVML_DOUBLE)
$(POOL_TESTS) $(HOST_TESTS)/test_nvidia: private LDFLAGS += -Wl,-rpath,'$$ORIGIN'

# This test intercepts the calls from the timing code to the runner, so that it can choose the times.
$(HOST_TESTS)/test_pairs: private LINK += -Wl,--wrap=kb_runner_run_round

$(NVML_DOUBLE): tests/doubles/nvml.c tests/doubles/nvml.h
	@mkdir -p $(@D)
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -shared -fPIC -Wl,-soname,$(@F) $< -o $@

# One file stands in for the CUDA driver and for CUPTI, under the names of both.
CUDA_DOUBLE := $(BUILD)/tests/doubles/libcuda.so.1
test-programs: $(CUDA_DOUBLE)

$(CUDA_DOUBLE): tests/doubles/cuda_driver.c tests/doubles/cuda_driver.h project/capture/inject/vendor.h
	@mkdir -p $(@D)
	@$(CC) $(COMPILE_FLAGS) $(CFLAGS) -shared -fPIC -Wl,-soname,$(@F) $< -ldl -o $@
	@ln -sf $(@F) $(@D)/libcupti.so.13

$(HOST_TESTS)/kbench-worker: | $(BUILD)/kbench-worker
	@mkdir -p $(@D)
	@ln -sf ../../../../kbench-worker $@
