"""Small real git repositories."""

import os
import subprocess
import time
from pathlib import Path

HOUR = 3600


def git(folder: Path, *arguments: str, author: str = "Sample Author", age: float = 0) -> str:
    """Runs git untouched by the developer's own configuration, as if `age` seconds ago."""
    identity = {
        "NAME": author,
        "EMAIL": "dev@example.org",
        "DATE": f"{time.time() - age:.0f} +0000",
    }
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
        **{f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in identity.items()},
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=environment, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def commit(
    folder: Path, message: str, files: dict[str, str], author: str = "Sample Author", age: float = 0
) -> str:
    """Writes and commits `files`, and gives the commit's hash."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    git(folder, "add", "--force", "--", *files)
    git(folder, "commit", "--message", message, author=author, age=age)
    return git(folder, "rev-parse", "HEAD")


def make_repo(folder: Path) -> Path:
    """A tiny shop: a month-old release tagged v1.0, and three commits from the last day."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--initial-branch=main")
    cart = "def total(prices):\n    return sum(prices)\n"
    first = {
        "README.md": "# Shop\n\nA tiny shop. `total(prices)` adds up a cart.\n",
        "requirements.txt": "flask==3.0.0\nrequests\n",
        "shop/cart.py": cart,
    }
    commit(folder, "Start the shop", first, age=30 * 24 * HOUR)
    git(folder, "tag", "v1.0")
    discount = "def apply(code, price):\n    # TODO: let codes expire\n    return price * 0.9\n"
    commit(folder, "Add discount codes", {"shop/discount.py": discount}, age=20 * HOUR)
    rounded = {"shop/cart.py": cart.replace("sum(prices)", "round(sum(prices), 2)")}
    commit(folder, "Fix rounding of cart totals", rounded, "Sample Reviewer", age=5 * HOUR)
    export = "def to_csv(orders):\n    return '\\n'.join(map(str, orders))\n"
    commit(folder, "Add CSV export of orders", {"shop/export.py": export}, age=HOUR)
    return folder
