"""Ready-made routines. All are read-only, and worded so that a small model can follow them."""

from dataclasses import dataclass
from typing import Final


@dataclass(frozen=True)
class Template:
    """`schedule` is a phrase, as a user would type it."""

    key: str
    name: str
    description: str
    instructions: str
    schedule: str
    needs_folder: bool


_ALL: Final = (
    Template(
        key="code-briefing",
        name="Code briefing",
        description="What changed in the repository since the last briefing.",
        instructions=(
            "Call git_log to get the commits since the last run, or of the last 7 days if this is "
            "the first run. Then write a short briefing: one bullet for each change, saying what "
            "changed and who changed it. If there are no commits, say so in one sentence."
        ),
        schedule="weekdays at 9:00",
        needs_folder=True,
    ),
    Template(
        key="repository-health",
        name="Repository health",
        description="Uncommitted work, unpushed commits and notes left in the code.",
        instructions=(
            'Call git_status, and call search_files with the pattern "TODO|FIXME". Then write a '
            "short report on the repository: the branch, uncommitted work, and the notes found."
        ),
        schedule="daily at 8:00",
        needs_folder=True,
    ),
    Template(
        key="dependency-check",
        name="Dependency check",
        description="Dependencies that are unpinned, duplicated or missing a lock file.",
        instructions=(
            "Call list_files and find the files that declare dependencies. Read them with "
            "read_file. Then list the dependencies, and say which have no version constraint."
        ),
        schedule="mondays at 9:00",
        needs_folder=True,
    ),
    Template(
        key="release-notes",
        name="Release notes",
        description="A draft of release notes from the commits since the last tag.",
        instructions=(
            "Call git_log to get the commits since the last tag. Then write release notes for "
            "users, under the headings Added, Changed and Fixed."
        ),
        schedule="manual",
        needs_folder=True,
    ),
    Template(
        key="documentation-check",
        name="Documentation check",
        description="Recent changes that the README does not cover.",
        instructions=(
            "Read the README with read_file, and call git_log for the last 7 days. Then list the "
            "changes that the README does not cover."
        ),
        schedule="mondays at 9:00",
        needs_folder=True,
    ),
)

TEMPLATES: Final[dict[str, Template]] = {template.key: template for template in _ALL}
