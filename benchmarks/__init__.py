"""Benchmarks. Each drives the real server; docs/benchmarks.md has their figures."""
