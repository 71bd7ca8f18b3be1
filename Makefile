SHELL := /bin/bash
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export PYTHONPATH := $(CURDIR)/tests:$(CURDIR)/collections
SCENARIOS := $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))

.PHONY: help setup lab quick stress lint unit molecule integration test test-slow test-systems test-release test-everyday test-places test-python test-programs test-replay test-windows test-faults test-interpreter test-kernels test-vm test-gpu demo bench docs dist clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 14

setup: ## Make .venv, with Ansible and the test tools
	@tools/setup python

lab: setup
	@tools/setup lab

demo: lab ## Fix three hosts with simulated GPUs, then clean up
	python -m lab.demo

quick: setup ## ruff, mypy and most unit tests, in under a minute
	ruff check
	ruff format --check --quiet
	mypy
	pytest -q -n 2 -m "not stress and not sweep"

stress: setup ## The unit tests that quick leaves out
	pytest -q -n 2 -m "stress or sweep"

lint: setup
	@tools/setup collections
	ansible-lint </dev/null 2>&1
	antsibull-changelog lint
	python -m tools.reference --check

molecule: molecule-default

molecule-%: lab
	@tools/setup collections
	set -o pipefail; molecule test --scenario-name $* </dev/null 2>&1 | tee .lab/$@.log
	@# molecule passes a step whose tests or playbook it cannot find.
	@# It also has Ansible load every plugin as it starts, with two deprecated callbacks that nothing here uses.
	@! grep -E 'no tests found|Missing playbook|DEPRECATION' .lab/$@.log | grep -Ev ': (oneline|tree) has been'

integration: lab
	@tools/setup collections conda oldest
	pytest -q -n 2 --dist loadfile --durations=5 tests/integration -m "not vm and not everyday and not faults and not interpreter and not kernels and not places and not python and not programs and not slow and not windows"

test: lab quick stress lint molecule integration ## quick, ansible-lint, molecule, and real ROCm on the simulated driver

test-slow: lab ## ROCm 7, dnf, zypper, pacman, a real rocBLAS upgrade, a login that never ends, and the README's commands
	@tools/setup collections
	pytest -q -n 2 --dist loadfile tests/integration -m slow

test-systems: molecule-debian-12 molecule-debian-13 ## molecule on Debian's base images. molecule-NAME runs any scenario in molecule/
	@echo "Not run, since their images come from registries:" $(filter-out default $(^:molecule-%=%),$(SCENARIOS))

test-release: lab ## ansible-test, galaxy-importer, antsibull, and the newest ansible-core
	tools/release-checks

test-everyday: lab ## The installed collection in other people's plays, its output, and two releases under Lmod
	@tools/setup collections browser office
	pytest -q -n 2 --dist loadfile --durations=5 tests/integration -m everyday

test-places: lab ## The command under real Slurm, podman, udev and package managers
	pytest -q -n 2 --dist loadfile --durations=5 tests/integration -m places

test-python: lab ## rocm_python with real pip and uv, on stand-in wheels
	pytest -q --durations=5 tests/integration -m python

test-programs: lab ## gpulab-rocm doctor and try on whisper.cpp, CuPy, JAX, ONNX Runtime, OpenMM, tinygrad and others
	@tools/setup conda
	pytest -q -n 2 --dist loadfile --durations=5 tests/integration -m programs

test-replay: setup ## Capture and replay every host that a unit test inspects
	pytest -q -n 2 -p unit.replaying -m "not stress"

test-windows: lab ## A Windows host beside a Linux one: PowerShell under wine, over ssh
	@tools/setup conda
	pytest -q --durations=5 tests/integration -m windows

test-faults: lab ## Lose each ssh call of each role in turn, before and after it reaches the host
	pytest -q -n 2 tests/integration -m faults

test-interpreter: lab ## Check the lab's RDNA2 interpreter against LLVM and the CPU, under the sanitizers
	pytest -q -rP tests/integration -m interpreter

test-kernels: lab ## Match each kernel message of the table with the source of Linux 6.1, 6.12 and Debian's newest
	pytest -q -rP tests/integration -m kernels

test-vm: lab ## Reboot a virtual machine, and read the mask from the real amdgpu module
	@tools/setup vm
	pytest -q tests/integration -m vm

test-gpu: ## Run the smoke test's source and the frameworks' jobs on an NVIDIA GPU (needs nvcc and their CUDA builds)
	PYTHONPATH=collections python3 tests/gpu/run.py
	PYTHONPATH=collections python3 tests/gpu/jobs.py

bench: lab ## Print the speed and memory ratios
	@tools/setup peer
	python -m benchmarks

docs: setup ## Write docs/reference from the argument specs and the modules
	python -m tools.reference

dist: ## Build the collection's tarball, and the command gpulab-rocm as one file
	@tools/setup build
	python3 -m tools.command dist/gpulab-rocm
	PATH="$$PATH:$(CURDIR)/.lab/build/bin" ansible-galaxy collection build --force --output-path dist </dev/null 2>&1

clean: ## Remove the lab's containers and images, and the virtual environments
	if [ -x $(BIN)/python ] && command -v podman >/dev/null; then python -m lab clean; fi
	rm -rf .lab .venv dist
