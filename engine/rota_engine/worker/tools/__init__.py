"""The tools that a model may call. A new kind of tool joins the gate by joining `tools_for`."""

from pathlib import Path
from typing import Final
from zoneinfo import ZoneInfo

from rota_engine.model.errors import RotaError
from rota_engine.model.job import Job
from rota_engine.model.powers import READ_FOLDER
from rota_engine.worker.tools.files import Files
from rota_engine.worker.tools.folder import Folder
from rota_engine.worker.tools.git import Git
from rota_engine.worker.tools.history import History
from rota_engine.worker.tools.tool import Tool

RESULT_SIZE: Final = 20_000
# The embedded model has a small context, and reads slowly on a CPU.
EMBEDDED_RESULT_SIZE: Final = 6_000


def tools_for(job: Job) -> list[Tool]:
    """Every tool there is, granted or not: the gate decides which are offered."""
    granted = job.folder is not None and READ_FOLDER in job.powers
    # Without a folder the tools are only there to be known by name, and none is available.
    folder = Folder.at(Path(job.folder or ""), job.hidden, job.powers)
    if granted and not folder.root.is_dir():
        raise RotaError(f"The folder {job.folder} is missing. Restore it, or choose another.")
    git = Git(folder)
    in_repository = granted and git.works()
    size = EMBEDDED_RESULT_SIZE if job.model.provider == "embedded" else RESULT_SIZE
    files = Files(folder, git if in_repository else None, size)
    history = History(folder, git, size, job.now, ZoneInfo(job.zone), job.last_run)
    return [
        *(
            Tool(function, READ_FOLDER, files.needs, granted)
            for function in (files.read_file, files.list_files, files.search_files)
        ),
        *(
            Tool(function, READ_FOLDER, history.needs, in_repository)
            for function in (
                history.git_log,
                history.git_diff,
                history.git_show,
                history.git_status,
            )
        ),
    ]
