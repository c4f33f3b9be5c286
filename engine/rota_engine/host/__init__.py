"""What only a computer does: keep secrets and folders, dispatch and supervise runs.

Never imports a model library or `worker`, so that an idle `rota up` stays small.
"""
