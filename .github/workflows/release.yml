name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  deskmate:
    name: The package and the VS Code extension, which are the same for every system
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: uv build --out-dir release
      - run: npm ci && npm run package && mv deskmate.vsix ../../release/
        working-directory: editors/vscode
      - uses: actions/upload-artifact@v4
        with:
          name: deskmate
          path: release/*

  llama:
    name: llama.cpp on ${{ matrix.os }}
    needs: deskmate
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, cmake: -DGGML_OPENMP=OFF }
          - { os: windows-2022, cmake: -DGGML_OPENMP=OFF }
          - { os: macos-14, cmake: -DGGML_METAL=ON }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: deskmate
          path: package
      - name: Build for any processor of this kind
        env:
          CMAKE_ARGS: >-
            -DGGML_NATIVE=OFF -DLLAVA_BUILD=OFF ${{ matrix.cmake }}
        run: |
          binding=$(grep -o 'llama-cpp-python==[0-9.]*' pyproject.toml)
          python -m pip wheel --no-deps --wheel-dir release "$binding"
      - name: Install both wheels, and decode with them
        run: |
          python -m pip install release/*.whl package/*.whl
          python -m installer.decode_check cpu
          deskmate search "prebuilt wheels"
      - uses: actions/upload-artifact@v4
        with:
          name: llama-${{ matrix.os }}
          path: release/*.whl

  publish:
    if: github.ref_type == 'tag'
    needs: [deskmate, llama]
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: release
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md release/*
        env:
          GH_TOKEN: ${{ github.token }}
