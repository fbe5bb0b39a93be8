# Builds what a release holds, and keeps it as artifacts of the run. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  command:
    strategy:
      matrix:
        include:
          - { arch: x86_64, runner: ubuntu-24.04 }
          - { arch: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo xtask wheel
      - name: Install the wheel and run it
        working-directory: ${{ runner.temp }}
        run: |
          python3 -m venv trial
          trial/bin/pip install --no-index "$GITHUB_WORKSPACE"/target/wheels/*.whl
          trial/bin/npulens simulate -o job --data 4 --fault host:2:0.2
          trial/bin/npulens report job
      - uses: actions/upload-artifact@v4
        with:
          name: npulens-${{ matrix.arch }}
          path: target/wheels/*
          if-no-files-found: error

  site:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install stable --profile minimal --target wasm32-unknown-unknown && rustup default stable
      - run: cargo xtask zip
      - uses: actions/upload-artifact@v4
        with:
          name: npulens-site
          path: www/npulens-site.zip
          if-no-files-found: error
