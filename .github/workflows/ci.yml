name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - run: bash .ci/run
      - name: Show the gate's verdict
        if: always() && hashFiles('reports/regression/gate.md') != ''
        run: cat reports/regression/gate.md >> "$GITHUB_STEP_SUMMARY"
