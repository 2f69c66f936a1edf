# Builds the wheels, the sdist and the English model's wheel, and tests each where it was built. pyproject.toml has the tests.
name: wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # A release gets every Python, and other changes only the oldest.
      - if: github.ref_type != 'tag'
        run: echo 'CIBW_BUILD=cp311-*' >> "$GITHUB_ENV"
        shell: bash
      - run: pipx run cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - run: |
          python3 -m venv "$RUNNER_TEMP/clean"
          "$RUNNER_TEMP/clean/bin/pip" install dist/*.tar.gz
          "$RUNNER_TEMP/clean/bin/python" tests/installed.py
      - uses: actions/upload-artifact@v5
        with:
          name: sdist
          path: dist/*.tar.gz

  english:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pipx run build --wheel --outdir dist models/en
      - run: |
          python3 -m venv "$RUNNER_TEMP/clean"
          "$RUNNER_TEMP/clean/bin/pip" install . dist/*.whl
          "$RUNNER_TEMP/clean/bin/chaintag" tag en --text "Boeing opened an office in Lisbon."
      - uses: actions/upload-artifact@v5
        with:
          name: english
          path: dist/*.whl
