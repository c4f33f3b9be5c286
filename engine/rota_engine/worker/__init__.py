"""The child process of one run: a job goes in, events come out.

Imports only `model` and `rules`; it has no access to the store or the keys of a space.
"""
