"""Settings that never leave this computer: models, their keys, and folder paths."""
