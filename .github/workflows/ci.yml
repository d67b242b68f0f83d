name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # With DGL, and without.
        python: ["3.11", "3.13"]
    env:
      # A runner has no GPU, and little room for CUDA's libraries.
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/cartgraph
          key: neo4j-${{ hashFiles('cartgraph/graphstore/server/jars.lock') }}
      - run: .ci/run
