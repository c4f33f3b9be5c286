"""Getting the embedded model onto this computer. `worker.embedded` runs it.

Every command asks whether the model is there, so numpy, gguf and the HTTP client are imported
only by the functions that use them.
"""

from rota_engine.host.embedded.cache import NAME, is_ready, model_file
from rota_engine.host.embedded.install import USUAL_DOWNLOAD_BYTES, Offer, fetch, offer

__all__ = ["NAME", "USUAL_DOWNLOAD_BYTES", "Offer", "fetch", "is_ready", "model_file", "offer"]
