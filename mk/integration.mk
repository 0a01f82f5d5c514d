# The tests against other people's software. Each installs what it needs the first time, under
# build/ where it can.

##@ Test against other software, which is downloaded the first time
.PHONY: torch-venv test-python test-tasks test-hip test-sdk test-agents test-llama test-cluster test-arm64
CI_TARGETS += test-hip test-python test-cluster test-arm64 test-sdk test-tasks

# A target that depends on torch-venv runs $(TORCH_PYTHON). TORCH_VENV=DIR puts it elsewhere.
TORCH_VENV ?= build/torch-venv
TORCH_PYTHON = $(abspath $(TORCH_VENV))/bin/python
TORCH_IMPORTS := import scipy.sparse, torch._inductor.compile_fx, triton.runtime.interpreter
TORCH_PINS := tests/python/requirements.txt

# A worker cannot write bytecode in its sandbox, so the modules that it needs are imported once here.
torch-venv: ## make a Python environment with PyTorch, Triton, NumPy and SciPy (5 GB)
	@cmp -s $(TORCH_PINS) $(TORCH_VENV)/installed || { \
	    python3 -m venv $(TORCH_VENV) && \
	    $(TORCH_PYTHON) -m pip install -q --disable-pip-version-check --no-compile -r $(TORCH_PINS) && \
	    $(TORCH_PYTHON) -E -c '$(TORCH_IMPORTS)' && \
	    cp $(TORCH_PINS) $(TORCH_VENV)/installed; }

# On a GPU, use that machine's PyTorch: make test-python DEVICE=cuda PYTHON=python3
test-python: $(if $(PYTHON),,torch-venv) ## test kernels and tasks that are written in Python
	@scripts/prerequisites build run test
	@$(MAKE) $(PARALLEL) all
	@KBENCH_BUILD=$(BUILD) KBENCH_DEVICE=$(DEVICE) KBENCH_PYTHON=$(or $(PYTHON),$(TORCH_PYTHON)) \
	    tests/run --folder tests/python $(TESTS)

$(BUILD)/run-references: $(call objects,tests/tasks/run_references.c) $(LIBRARY)
	@$(LINK) $^ $(call libraries,$(WORKER_PACKAGES)) -o $@

# In each of a task's types, the reference is compared with an independent answer, the start runs on
# the cpu device, and all files go through NVIDIA's compilers. TASKS="dot fft:bf16" chooses a few.
test-tasks: torch-venv ## check every bundled task
	@scripts/prerequisites build run test
	@$(MAKE) $(PARALLEL) all $(BUILD)/run-references
	@KBENCH_BUILD=$(BUILD) $(TORCH_PYTHON) tests/run --folder tests/tasks --timeout 3600 $(TESTS)

# hipRTC comes from conda-forge, and hipcc and ROCm's headers from Debian.
ROCM_ENV ?= build/rocm
HIP_TESTS = $(filter-out %/test_card.py,$(wildcard tests/hip/test_*.py))

$(ROCM_ENV)/lib/libhiprtc.so:
	@command -v micromamba >/dev/null || \
	    { echo "make test-hip needs micromamba: see https://mamba.readthedocs.io" >&2; exit 1; }
	micromamba create -y -q -p $(abspath $(ROCM_ENV)) --override-channels -c conda-forge \
	    hip-runtime-amd=6.3.3 rocm-comgr=6.3.3

# The double of HIP's runtime runs kernels on the cpu device. It is a shared library, so it needs a
# position-independent build of that device; the linker takes only what it uses from parts.a.
DOUBLE_SOURCES = $(wildcard tests/hip/double/*.c)
DOUBLE_PARTS = $(patsubst %.c,$(BUILD)/obj/pic/%.o,$(filter base/% spec/% eval/protocol/% \
               eval/worker/%,$(SOURCES)))
DOUBLES = $(BUILD)/double-5/lib/libamdhip64.so $(BUILD)/double-6/lib/libamdhip64.so

$(BUILD)/obj/pic/%.o: %.c | $(BUILD)/prerequisites
	@mkdir -p $(@D)
	@$(CC) $(COMPILE_FLAGS) -O1 -fPIC -MMD -MP -c $< -o $@

$(BUILD)/obj/pic/assets.o: scripts/embed $(call find,eval/worker/cpu/include,-true)
	@mkdir -p $(@D)
	@$^ | $(CC) -I. -fPIC -x c -c - -o $@

$(BUILD)/obj/pic/parts.a: $(DOUBLE_PARTS) $(BUILD)/obj/pic/assets.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(DOUBLES): $(BUILD)/double-%/lib/libamdhip64.so: $(DOUBLE_SOURCES) $(BUILD)/obj/pic/parts.a
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) $(COMPILE_FLAGS) -D__HIP_PLATFORM_AMD__ -DRELEASE=$* -O1 -fPIC -shared -Wl,-z,defs \
	    -Wl,--exclude-libs,ALL $^ $(call libraries,$(WORKER_PACKAGES)) -o $@.$*.2
	@ln -sf $(@F).$*.2 $@
	@ln -sf $(@F).$*.2 $(@D)/libhiprtc.so

test-hip: $(ROCM_ENV)/lib/libhiprtc.so ## test the hip device with no AMD GPU (needs micromamba)
	@scripts/prerequisites build run test hip
	@$(MAKE) $(PARALLEL) all $(DOUBLES)
	@KBENCH_BUILD=$(BUILD) KBENCH_ROCM=$(abspath $(ROCM_ENV)) tests/run --timeout 1800 $(HIP_TESTS)

SDK_VENV ?= build/sdk-venv
SDK_PINS := tests/sdk/requirements.txt

$(SDK_VENV)/installed: $(SDK_PINS)
	python3 -m venv $(SDK_VENV)
	$(SDK_VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

test-sdk: $(SDK_VENV)/installed ## test against the SDKs of OpenAI, Anthropic and MCP
	@scripts/prerequisites build run test
	@$(MAKE) $(PARALLEL) all $(filter $(BUILD)/tests/unit/llm/%,$(UNIT_TESTS))
	@KBENCH_BUILD=$(BUILD) $(SDK_VENV)/bin/python tests/run --folder tests/sdk $(TESTS)

AGENTS_VENV ?= build/agents-venv

$(AGENTS_VENV)/installed: tests/agents/requirements.txt
	python3 -m venv $(AGENTS_VENV)
	$(AGENTS_VENV)/bin/pip install --quiet --disable-pip-version-check --no-deps -r $<
	@touch $@

test-agents: $(AGENTS_VENV)/installed ## search through Claude Code and Codex, with a mock model (700 MB; needs ip)
	@scripts/prerequisites build run test
	@$(MAKE) $(PARALLEL) all
	@tests/agents/isolated KBENCH_BUILD=$(BUILD) $(abspath $(AGENTS_VENV))/bin/python \
	    tests/run --folder tests/agents $(TESTS)

# The server is conda-forge's llama.cpp, which listens on loopback and runs a very small model.
LLAMA ?= build/llama
LLAMA_MODEL := HuggingFaceTB/SmolLM2-135M-Instruct

$(LLAMA)/env/bin/llama-server:
	@command -v micromamba >/dev/null || \
	    { echo "make test-llama needs micromamba: see https://mamba.readthedocs.io" >&2; exit 1; }
	micromamba create -y -q -p $(abspath $(LLAMA))/env --override-channels -c conda-forge \
	    'llama.cpp=*=cpu*'

$(LLAMA)/model.gguf: tests/llama/convert.py
	python3 -m venv $(LLAMA)/venv
	$(LLAMA)/venv/bin/pip install -q gguf huggingface_hub
	$(LLAMA)/venv/bin/python $< $(LLAMA_MODEL) $@

test-llama: $(PROGRAMS) $(LLAMA)/env/bin/llama-server $(LLAMA)/model.gguf ## search with a real model server (needs micromamba)
	KBENCH_BUILD=$(BUILD) KBENCH_LLAMA=$(abspath $(LLAMA)) PYTHONPATH=$(CURDIR)/tests/e2e \
	    python3 -m unittest discover -v -s tests/llama

test-cluster: ## search through a private sshd and Slurm (needs root)
	@scripts/prerequisites build run test
	@$(MAKE) $(PARALLEL) all
	@KBENCH_BUILD=$(BUILD) tests/cluster/servers tests/run --folder tests/cluster

test-arm64: worker-arm64 ## run the Arm worker under QEMU
	@scripts/prerequisites run test qemu
	@$(MAKE) $(PARALLEL) all
	@KBENCH_BUILD=$(BUILD) tests/run --folder tests/arm64
