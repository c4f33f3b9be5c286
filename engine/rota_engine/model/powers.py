"""What a run may do. A set, so subset, intersection and diff are `<=`, `&` and `-`."""

from typing import Final

Powers = frozenset[str]

READ_FOLDER: Final = "folder.read"
READ_SECRET_FILES: Final = "folder.read-secrets"
WRITE_FOLDER: Final = "folder.write"
WRITE_OUTSIDE: Final = "outside.write"
