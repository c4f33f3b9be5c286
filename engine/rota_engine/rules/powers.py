"""What a routine asks for, and what it may have without the user's grant."""

from rota_engine.model.powers import READ_FOLDER, WRITE_FOLDER, WRITE_OUTSIDE, Powers
from rota_engine.model.routine import READ_ONLY, Routine

_FREE = Powers({READ_FOLDER})
_OF_MODE = {READ_ONLY: Powers(), "edit": Powers({WRITE_FOLDER})}
_FULL = Powers({WRITE_FOLDER, WRITE_OUTSIDE})


def asked(routine: Routine) -> Powers:
    """A mode that this version does not know counts as asking for everything."""
    return _OF_MODE.get(routine.mode, _FULL) | (_FREE if routine.folder else Powers())


def ungranted(routine: Routine) -> Powers:
    """Synced fields only ask. What is left here keeps the routine from running."""
    return asked(routine) - _FREE


def acts_outside(powers: Powers) -> bool:
    return WRITE_OUTSIDE in powers
