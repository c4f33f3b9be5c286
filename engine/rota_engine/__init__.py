"""Routines and their runs, on top of `rota_sync`.

Layers, each importing only those after it: host, ops, views, rules, model. All but `host` and
`worker` also load in a browser.
"""
