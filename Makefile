PYTHON ?= python3
BENCH_PYTHON ?= python3.14
PORT ?= 8000
BIN := $(CURDIR)/.venv/bin
INSTALL_STAMP := .venv/installed
SOURCE := .

# Notebooks must find this environment's Python.
export PATH := $(BIN):$(PATH)

# Small matrices run fastest on one thread. `bench` is left out: it measures the user's defaults.
book test lab page headline: export OPENBLAS_NUM_THREADS ?= 1

# On a slow machine a progress bar would end up in a page.
book test page headline: export TQDM_DISABLE := 1

.PHONY: book serve test lab page headline bench

book: $(INSTALL_STAMP)
	"$(BIN)/jupyter-book" build $(SOURCE) --path-output . --all -W --keep-going
	@echo "Read it with 'make serve', or open file://$(CURDIR)/_build/html/index.html"

# Search excerpts and notebook downloads need HTTP; browsers block them for file:// pages.
serve: $(INSTALL_STAMP)
	test -f _build/html/index.html || $(MAKE) book
	"$(BIN)/python" -m http.server $(PORT) --bind 127.0.0.1 --directory _build/html

# The notebooks run in a copy, which keeps their outputs; .ci/run builds the book from it.
test: $(INSTALL_STAMP)
	rm -rf build/executed && mkdir -p build/executed && cp -R book benchmarks build/executed
	"$(BIN)/pytest" --numprocesses auto --dist worksteal --nbmake --overwrite \
		build/executed/book/*.ipynb nlk tests

lab: $(INSTALL_STAMP)
	"$(BIN)/jupyter" lab book/index.ipynb --ServerApp.root_dir=. --allow-root

# One page alone: make page PAGE=dns
page: $(INSTALL_STAMP)
	rm -rf build/page && mkdir -p build/page && cp -R book benchmarks _config.yml build/page
	echo "{format: jb-book, root: book/$(PAGE)}" > build/page/_toc.yml
	"$(BIN)/jupyter-book" build build/page

# The README's picture is the landing page's first figure.
headline: $(INSTALL_STAMP)
	"$(BIN)/python" tests/book/notebook_runner.py index --figures build/figures
	cp build/figures/index-1.png book/headline.png

$(INSTALL_STAMP): requirements.txt pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet -r requirements.txt
	touch $@

bench: $(INSTALL_STAMP) .venv-bench/installed
	"$(BIN)/python" benchmarks/run.py

# Devito has its own environment, as its latest release needs Python 3.14 (and a C compiler).
.venv-bench/installed: benchmarks/requirements.txt
	test -d .venv-bench || $(BENCH_PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet -r benchmarks/requirements.txt
	touch $@
