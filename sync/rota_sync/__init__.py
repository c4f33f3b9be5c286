"""End-to-end encrypted sync of documents, facts and blobs between the devices of a space.

Knows nothing of routines. Outside `native`, it imports only the standard library and msgpack, so
that it also loads in a browser.
"""
