"""The relay: one ordered log of opaque records for each space.

Of `rota_sync` it imports only what is public: frames, the roster and signatures. `hub`, `log` and
`connection` do no network I/O, so the simulation runs them as they are.
"""
