# Each target sets up what it needs. PYTHON is the interpreter, 3.11 or later, that environments are made from.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
ON_CPU := JAX_PLATFORMS=cpu $(PYTEST) --ignore tests/gpu

# TensorFlow is no dependency of the project, so the copy that `conformance` compares with lives outside it.
TENSORFLOW_VERSION := 2.22.0
TENSORFLOW_ENV := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tenfold/tensorflow-$(TENSORFLOW_VERSION)
PROBABILITY_TEST_PACKAGES := hypothesis mock mpmath
# SciPy is for the samples, which both sides import.
TENSORFLOW_PACKAGES := tensorflow==$(TENSORFLOW_VERSION) tensorflow-probability==0.25.0 tensorboard tf-keras scipy pandas matplotlib scikit-learn pytest pytest-timeout $(PROBABILITY_TEST_PACKAGES)

# The extra that `test-gpu` installs, and `demo` if there is a GPU.
CUDA ?= cuda13
STAND_IN := JAX_PLATFORMS=cpu TENFOLD_STAND_IN_GPUS=2
GPU_TESTS := $(addprefix tests/,gpu op_table staging state autodiff runtime)
# On a GPU every eager op is compiled, so `test` has time for each op's result there, and not for each of its modes.
QUICK_ON_GPU := not op_table or eager_results
QUICK_GPU_TESTS := tests/gpu tests/op_table $(foreach name,function state building questions,tests/staging/test_$(name).py)

# The tests start many interpreters, and without cached bytecode each compiles the whole package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: clients fuzz test test-all test-gpu test-stand-in sonnet keras-tests probability-tests other-programs demo fine-tune bench bench-ops bench-stages bench-growth bench-first bench-models conformance coverage tensorflow again
.NOTPARALLEL:

test: .venv/.has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(ON_CPU) $(or $(ARGS),--quick)
	$(if $(ARGS),,$(STAND_IN) $(PYTEST) --on-gpu --quick $(QUICK_GPU_TESTS) -k "$(QUICK_ON_GPU)")

test-all: .venv/.has-test
	$(ON_CPU) $(ARGS)

test-stand-in: .venv/.has-test
	$(STAND_IN) $(PYTEST) --on-gpu $(GPU_TESTS) $(ARGS)

# The tests start processes of their own, which need room on the GPU too.
test-gpu: .venv/.has-test .venv/.has-$(CUDA)
	XLA_PYTHON_CLIENT_PREALLOCATE=false $(BIN)/pytest -n 4 --on-gpu $(GPU_TESTS) $(ARGS)

fuzz: .venv/.has-test
	PYTHONPATH=tests $(BIN)/python -m fuzzing.run $(ARGS)

# Where NVIDIA's driver works, the examples train on the GPU.
IF_GPU := $(if $(shell nvidia-smi -L 2>/dev/null | grep '^GPU'),.venv/.has-$(CUDA))
demo: .venv/.has-demo $(IF_GPU)
	$(BIN)/tenfold run examples/forecast.py $(ARGS)

fine-tune: .venv/.has-demo $(IF_GPU)
	$(BIN)/tenfold run examples/fine_tune.py $(ARGS)

# Both sides import these from one folder. They are installed without their dependencies, of which TensorFlow is one.
.venv/libraries: .venv/.has-test
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --upgrade --target $@ gpflow==2.11.2 deepxde==1.15.0 \
		check-shapes deprecated dropstackframe lark multipledispatch tabulate scikit-optimize pyaml pyyaml
	@touch $@

bench: .venv/libraries $(if $(TENSORFLOW_PYTHON),,tensorflow)
	PYTHONPATH=$(CURDIR)/.venv/libraries $(BIN)/python benchmarks/compare.py "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" $(ARGS)

bench-ops: .venv/.has-test $(if $(TENSORFLOW_PYTHON),,tensorflow)
	PYTHONPATH=benchmarks:tests $(BIN)/python -m op_timings "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" $(ARGS)

bench-first: .venv/.has-test $(if $(TENSORFLOW_PYTHON),,tensorflow)
	$(BIN)/python benchmarks/first_result.py "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" $(ARGS)

bench-models: .venv/.has-test $(if $(TENSORFLOW_PYTHON),,tensorflow)
	$(BIN)/python benchmarks/saved_models.py "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" $(ARGS)

# Each program fails if its cost grows faster than its work.
bench-growth: .venv/.has-test
	@failed=0; for program in benchmarks/growth/*.py; do \
		if TENFOLD_STRICT=1 $(BIN)/tenfold run $$program; then echo "ok $$program"; else echo "FAILED $$program"; failed=1; fi; \
	done; exit $$failed

bench-stages: .venv/.has-test $(if $(TENSORFLOW_PYTHON),,tensorflow)
	$(BIN)/python benchmarks/stages.py "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" $(ARGS)

conformance: .venv/.has-test $(if $(TENSORFLOW_PYTHON),,tensorflow)
	PYTHONPATH=tests $(BIN)/python -m op_table.conformance "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" $(ARGS)
	PYTHONPATH=tests $(BIN)/python -m op_table.crossing "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" $(ARGS)
	PYTHONPATH=tests $(BIN)/python -m export.served "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)"
	PYTHONPATH=tests $(BIN)/python -m ops.io.interchange "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)"
	PYTHONPATH=tests $(BIN)/python -m checkpoint.interchange "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)"
	$(BIN)/python tests/compat/keras2_saving/crossing.py "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)"
	PYTHONPATH=tests $(BIN)/python -m export.tflite "$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)"

coverage: .venv/.has-test
	$(BIN)/python tools/write_coverage.py

# Installs $(2) into the environment $(1). One whose last set-up did not finish may hold half a package, so it is
# made again.
define install
	@if [ -e "$(1)/.unfinished" ]; then find "$(1)/" -mindepth 1 ! -name .unfinished -delete; fi
	@mkdir -p "$(1)" && touch "$(1)/.unfinished"
	@[ -x "$(1)/bin/pip" ] || $(PYTHON) -m venv "$(1)"
	"$(1)/bin/python" -m pip install --quiet --disable-pip-version-check $(2)
	@rm "$(1)/.unfinished"
endef

# One stamp for each extra of pyproject.toml. None counts while a set-up is unfinished.
# Keras 2 declares that it needs TensorFlow, so it is installed without its dependencies.
.venv/.has-%: pyproject.toml $(if $(wildcard .venv/.unfinished),again)
	$(call install,.venv,--editable ".[$*]")
	$(if $(filter test,$*),$(call install,.venv,--no-deps tf_keras==$(TENSORFLOW_VERSION)))
	@touch $@

# Sonnet's own tests, apart from its slow `conformance` folder. docs/reference/checks.md says which fail, and why.
sonnet: .venv/.has-test
	$(BIN)/tenfold run -m pytest -c /dev/null -p no:cacheprovider -q --tb=line --pyargs sonnet.src \
		-k 'not conformance' $(ARGS)

# The tests in CHECKOUT, a clone of keras-team/keras, keras-team/tf-keras or tensorflow/probability.
# ARGS="--files 40 --sample 500" runs a part of them.
keras-tests probability-tests: .venv/.has-test $(if $(TENSORFLOW_PYTHON),,tensorflow)
	$(if $(filter probability-tests,$@),$(call install,.venv,$(PROBABILITY_TEST_PACKAGES)))
	$(BIN)/python tools/outside_tests/run.py "$(or $(CHECKOUT),$(error Give CHECKOUT=path/to/a/clone))" \
		"$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" "$(CHECKOUT)-results" $(ARGS)

# The programs in CHECKOUTS, a folder of the repositories in docs/reference/other-programs.md.
# ARGS="--sample 60" runs a part.
other-programs: .venv/.has-test $(if $(TENSORFLOW_PYTHON),,tensorflow)
	$(BIN)/python tools/public_programs/run.py "$(or $(CHECKOUTS),$(error Give CHECKOUTS=path/to/a/folder))" \
		"$(or $(TENSORFLOW_PYTHON),$(TENSORFLOW_ENV)/bin/python)" "$(CHECKOUTS:/=)-results" $(ARGS)

tensorflow:
ifneq ($(shell cat "$(TENSORFLOW_ENV)/.has" 2>/dev/null),$(TENSORFLOW_PACKAGES))
	$(call install,$(TENSORFLOW_ENV),$(TENSORFLOW_PACKAGES))
	@echo "$(TENSORFLOW_PACKAGES)" > "$(TENSORFLOW_ENV)/.has"
endif

# Libraries built on TensorFlow, in an environment of their own, where the stand-in satisfies their need for it.
clients: .venv-clients/.has
	.venv-clients/bin/python tests/clients/run.py $(ARGS)

# GPflow declares that it needs NumPy 1, so it is installed without its dependencies.
.venv-clients/.has: pyproject.toml tests/clients/requirements.txt $(if $(wildcard .venv-clients/.unfinished),again)
	$(call install,.venv-clients,--editable .)
	$(call install,.venv-clients,./stand-in --requirement tests/clients/requirements.txt)
	$(call install,.venv-clients,--no-deps gpflow==2.11.2)
	@touch $@
