# The benchmarks in bench/, which give the figures in docs/.

##@ Measure
.PHONY: bench-sim bench-findings bench-sim-times
.PHONY: bench-screen bench-session bench-search bench-overhead bench-fleet bench-tuners \
        bench-submit bench-tuner-cost bench-compile bench-verdict bench-faults bench-throughput bench-winners \
        bench-results bench-trimul bench-projects bench-applied bench-commands

# These programs may use the doubles in tests/support.
WITH_DOUBLES := $(addprefix $(BUILD)/bench/,screen_host session_scale search_scale fleet tuner_cost)
$(WITH_DOUBLES): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/libsupport.a $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) $^ $(call libraries,$(PACKAGES)) -o $@

# These programs lie beside kbench-worker, since a program looks for the worker in its own folder.
BESIDE_WORKER := $(addprefix $(BUILD)/bench-,compile evaluate verdict)
$(BESIDE_WORKER): $(BUILD)/bench-%: $(BUILD)/obj/bench/%.o $(LIBRARY)
	@$(LINK) $^ $(call libraries,$(PACKAGES)) -o $@

# This copy is for the bin folder of an unpacked `make dist`.
$(BUILD)/dist/bin/bench-verdict: $(BUILD)/obj/bench/verdict.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(DIST_LINK) $^ $(call libraries,$(PACKAGES)) -o $@

# CANDIDATES=1024 makes either of the next two measure a session of another size.
bench-screen: $(BUILD)/bench/screen_host ## how fast the screen draws a large session
	@python3 bench/screen.py $(BUILD) $(CANDIDATES)

bench-session: $(PROGRAMS) $(BUILD)/bench/session_scale ## how fast a large session is written and opened
	@python3 bench/session_scale.py $(BUILD) $(CANDIDATES)

# JOBS="session space" runs only those.
bench-commands: $(PROGRAMS) $(BUILD)/bench/session_scale ## each command at a usual size and at ten times it
	@python3 bench/commands.py $(BUILD) $(JOBS)

bench-search: $(BUILD)/bench/search_scale ## the whole simpletes preset, with a fake model and device
	@python3 bench/search_scale.py $<

OPENEVOLVE ?= $(BUILD)/openevolve

$(OPENEVOLVE)/bin/openevolve-run:
	python3 -m venv $(OPENEVOLVE)
	$(OPENEVOLVE)/bin/pip install --quiet openevolve==0.4.1

bench-overhead: $(BUILD)/bench/search_scale $(OPENEVOLVE)/bin/openevolve-run ## our overhead beside OpenEvolve's
	@python3 bench/search_overhead.py $^

JOB_MS ?= 100

bench-fleet: $(BUILD)/bench/fleet ## how busy the engine keeps 64 simulated GPUs
	@$< 64 $(JOB_MS) de
	@$< 64 $(JOB_MS) chains

bench-tuners: $(BUILD)/kbench-tui ## every tuner's score on the recorded spaces in SPACES=DIR
	$(if $(SPACES),,$(error name a folder of recorded spaces: make bench-tuners SPACES=DIR))
	@python3 bench/tuners.py $< '$(SPACES)'

bench-tuner-cost: $(BUILD)/bench/tuner_cost ## the processor time that a tuner takes for a proposal
	@$<

bench-compile: $(BUILD)/bench-compile ## NVRTC's processor time for one configuration
	@$< gelu_1m sm_90a 30

TRIES ?= 100

bench-verdict: $(PROGRAMS) $(BUILD)/bench-verdict ## how steady times and confirmations are on DEVICE
	@$(BUILD)/bench-verdict $(DEVICE) spread 20
	@$(BUILD)/bench-verdict $(DEVICE) copies $(TRIES)
	@$(BUILD)/bench-verdict $(DEVICE) faster $(TRIES)

# This takes DEVICE, TASKS="dot fft", SEED, COUNT (the number of faulty copies of each start) and
# PEER (another kbench-tui to compare with). PYTHON must have PyTorch and Triton.
bench-faults: $(PROGRAMS) $(BUILD)/bench-evaluate $(if $(PYTHON),,torch-venv) ## how many injected faults are caught
	@KBENCH_BUILD=$(BUILD) python3 bench/faults.py $(TASKS) --device $(DEVICE) \
	    --python $(or $(PYTHON),$(TORCH_PYTHON)) $(SEED:%=--seed %) $(COUNT:%=--count %) \
	    $(PEER:%=--peer %) $(OPTIONS)

# KERNELS names a list of kernels, and PROJECTS the folder that holds their projects.
bench-projects: $(PROGRAMS) ## how many kernels of outside projects become sound tasks
	$(if $(and $(KERNELS),$(PROJECTS)),,$(error name both: make bench-projects KERNELS=FILE PROJECTS=DIR))
	@KBENCH_BUILD=$(BUILD) python3 bench/projects.py '$(KERNELS)' '$(PROJECTS)' --device $(DEVICE) $(OPTIONS)

# OPTIONS='bench/sim/h200.tsv --device sim:h200' compares with another GPU.
bench-sim: $(PROGRAMS) $(BUILD)/bench-evaluate ## the sim device's estimates against a GPU's times
	@KBENCH_BUILD=$(BUILD) python3 bench/sim.py score $(OPTIONS)

bench-findings: $(PROGRAMS) $(BUILD)/bench-evaluate ## how many planted slow lines the sim device names
	@KBENCH_BUILD=$(BUILD) python3 bench/sim.py findings $(OPTIONS)

##@ Measure on a GPU

bench-sim-times: $(PROGRAMS) $(BUILD)/bench-evaluate ## the times for bench-sim, into TIMES=FILE
	$(if $(TIMES),,$(error name the file to write: make bench-sim-times TIMES=FILE))
	@KBENCH_BUILD=$(BUILD) python3 bench/sim.py measure '$(TIMES)' $(OPTIONS)

# LIST names a file with a built program on each line.
bench-captured: $(PROGRAMS) ## how many outside programs give a sound task, and how much capture slows them
	$(if $(LIST),,$(error name the list of programs: make bench-captured LIST=FILE))
	@KBENCH_BUILD=$(BUILD) python3 bench/captured.py '$(LIST)' $(OPTIONS)

# KERNELS and PROJECTS are much as above, and CHANGED is the folder with the changed kernels.
bench-applied: $(PROGRAMS) ## how many changed kernels go back into outside projects, and run there
	$(if $(and $(KERNELS),$(PROJECTS),$(CHANGED)),,$(error name KERNELS=FILE PROJECTS=DIR CHANGED=DIR))
	@KBENCH_BUILD=$(BUILD) python3 bench/applied.py '$(KERNELS)' '$(PROJECTS)' '$(CHANGED)' $(OPTIONS)

# PYTHON names an interpreter that has the packages in bench/throughput/requirements.txt.
bench-throughput: ## how fast kernels are evaluated, beside the goals and other tuners
bench-winners: ## how fast the kernels are that we and other tuners choose
bench-throughput bench-winners: $(PROGRAMS)
	@KBENCH_BUILD=$(BUILD) $(or $(PYTHON),python3) bench/throughput/$(@:bench-%=%).py $(OPTIONS)

bench-submit: $(PROGRAMS) ## how long a coding agent waits for its first verdict
	@KBENCH_BUILD=$(BUILD) python3 bench/submit.py $(OPTIONS)

# PYTHON must have PyTorch, unless OPTIONS=--no-peers.
bench-results: $(PROGRAMS) ## the kernels of docs/results.md
	@KBENCH_BUILD=$(BUILD) $(or $(PYTHON),python3) bench/results.py $(OPTIONS)

# PYTHON must have PyTorch and Triton. Name a model with ARGS='--model anthropic:NAME'.
bench-trimul: $(PROGRAMS) ## a search of the TriMul task
	@KBENCH_BUILD=$(BUILD) $(or $(PYTHON),python3) bench/trimul.py $(BUILD)/trimul-session $(ARGS)
