name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          # Python 3.11 has DGL, and 3.13 does not.
          - {os: ubuntu-latest, python: "3.11"}
          - {os: ubuntu-latest, python: "3.11", options: --lowest}
          - {os: ubuntu-latest, python: "3.13"}
          - {os: macos-latest, python: "3.13"}
          - {os: windows-latest, python: "3.13"}
    env:
      # A runner has no GPU, and little room for CUDA's libraries.
      UV_TORCH_BACKEND: cpu
      PYTHON: python
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/cartgraph
            ~/Library/Caches/cartgraph
            ~/AppData/Local/cartgraph
          key: neo4j-${{ runner.os }}-${{ hashFiles('cartgraph/graphstore/server/jars.lock') }}
      - run: .ci/run ${{ matrix.options }}
        shell: bash
