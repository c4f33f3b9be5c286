"""The errors that the engine raises, for code that may not import `rota_sync` itself."""

from rota_sync.errors import BadInput, RotaError

__all__ = ["BadInput", "RotaError"]
