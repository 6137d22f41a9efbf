PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo serve test test-slow test-gpu links lint docs csqa bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

demo: $(INSTALLED)
	$(BIN)/tellapart demo
	$(BIN)/tellapart demo --method cpace

# The demo's model answers with choices or without. It is made only if it is missing.
SERVED ?= tellapart-demo/open
PORT ?= 7860

serve: $(INSTALLED) | $(SERVED)/tellapart.json
	$(BIN)/tellapart serve "$(SERVED)" --port $(PORT) $(if $(filter tellapart-demo/%,$(SERVED)),--title "An invented company")

tellapart-demo/open/tellapart.json: | $(INSTALLED)
	$(BIN)/tellapart demo --method open

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

# The weights and the data are random, so nothing is downloaded. Without a card it fails, where pytest would skip.
test-gpu: $(INSTALLED)
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch finds no CUDA device.')"
	HF_HUB_OFFLINE=1 $(BIN)/pytest -m gpu
	HF_HUB_OFFLINE=1 $(BIN)/python benchmarks/gpu_epoch.py $(BENCH_FLAGS)

# mypy, import-linter and mkdocstrings cannot follow setuptools' mapping of folders, so they read a tree of links.
links:
	rm -rf .typing && mkdir -p .typing/tellapart
	cd .typing/tellapart && ln -s ../../interface/* ../../trainers ../../evaluation ../../inference \
		../../data_builders ../../graphs ../../hub_cards ../../storage ../../modeling .

lint: $(INSTALLED) links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=.typing:.ci $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

docs: $(INSTALLED) links
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# GRAPH is `conceptnet` (a download) or a local copy; CSQA is a folder of the original files, or empty for the Hub.
# TRAIN_FLAGS go to `train`, and RUN names the model's folder:
# make csqa RECIPE=dcrn-base TRAIN_FLAGS="--knowledge none --withhold_knowledge 0" RUN=dcrn-subgraph
GRAPH ?= conceptnet
CSQA ?=
RECIPE ?= reader-base
RUNS ?= runs
RUN ?= $(basename $(notdir $(RECIPE)))
MODEL := $(RUNS)/$(RUN)
# CPACE reads definitions and learns from explanations. Each is a download or a local copy.
CPACE := $(filter cpace-%,$(notdir $(RECIPE)))
DICTIONARY ?= $(if $(CPACE),wordnet)
EXPLANATIONS ?= $(if $(CPACE),ecqa)
DATASET := $(RUNS)/csqa$(if $(CPACE),-cpace)

csqa: $(INSTALLED)
	$(BIN)/tellapart graph "$(GRAPH)" --preset conceptnet $(if $(DICTIONARY),--dictionary "$(DICTIONARY)") \
		--out "$(RUNS)/conceptnet"
	$(BIN)/tellapart build csqa-inhouse $(if $(CSQA),--from "$(CSQA)") --graph "$(RUNS)/conceptnet" \
		--max-nodes 32 --facts contrastive --max-triples 3 $(if $(EXPLANATIONS),--explanations "$(EXPLANATIONS)") \
		--out "$(DATASET)"
	$(BIN)/tellapart train $(RECIPE) --dataset "$(DATASET)" --out "$(MODEL)" $(TRAIN_FLAGS)
	$(BIN)/tellapart evaluate "$(MODEL)" --dataset "$(if $(CPACE),$(MODEL)/dataset,$(DATASET))"

bench: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py "$(GRAPH)" $(if $(CSQA),--csqa "$(CSQA)") $(BENCH_FLAGS)
