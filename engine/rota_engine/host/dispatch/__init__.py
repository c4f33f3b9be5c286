"""Deciding what runs, and recording it. Its only I/O is the store, so it can be simulated."""
