"""Rota's benchmark: `python -m tests.bench --help`."""
