"""Benchmarks. Each starts what it measures, and compares figures taken in the same run."""
