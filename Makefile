PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS := dev,cluster,chronos,timesfm
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable
# pip compiles bytecode on one core. Some libraries include files that do not compile.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 $(VENV)/lib bench models || true

.PHONY: run test lint pins docs reports

run: $(VENV)/.installed
	$(BIN)/python -m bench run --suite quick

test: $(VENV)/.installed-dev $(VENV)/fev/.installed
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: $(VENV)/.created
	$(BIN)/python tools/update_pins.py ".[$(EXTRAS)]"

docs: $(VENV)/.installed-dev
	$(BIN)/python tools/generate_api_reference.py

reports: $(VENV)/.installed
	$(BIN)/python benchmarks/render_reports.py

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("DecoBench requires Python 3.15 or newer, found %d.%d. Run: make PYTHON=python3.15" % sys.version_info[:2])'
	$(PYTHON) -m venv $(VENV)
	touch $@

$(VENV)/.installed: $(VENV)/.created pyproject.toml constraints.txt
	$(INSTALL) .
	$(COMPILE)
	touch $@

$(VENV)/.installed-dev: $(VENV)/.created pyproject.toml constraints.txt
	$(INSTALL) ".[$(EXTRAS)]"
	$(COMPILE)
	touch $@ $(VENV)/.installed

# The tests compare our leaderboard metrics with fev's. It needs older libraries than Chronos does,
# so it has an environment of its own.
$(VENV)/fev/.installed: $(VENV)/.created
	$(BIN)/python -m venv $(VENV)/fev
	$(VENV)/fev/bin/pip install --quiet fev==0.10.0
	touch $@
