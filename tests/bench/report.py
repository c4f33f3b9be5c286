"""Samples, targets, and the tables that show them."""

import os
import platform
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

ROTA = "Rota"
# Samples are in seconds and bytes.
_UNITS = {"ms": 1e-3, "s": 1, "KB": 1e3, "MB": 1e6, "": 1}


class Beats(NamedTuple):
    """Rota's figure is `times` smaller than that of `rival`, by default the better peer."""

    times: float
    rival: str | None = None

    def wording(self, unit):
        return f"{self.times:g}x {self.rival or 'the better peer'}"

    def judge(self, medians):
        rivals = [v for name, v in medians.items() if name != ROTA and self.rival in (None, name)]
        if not rivals:
            return None, ""
        ratio = min(rivals) / medians[ROTA]
        return ratio >= self.times, f"{_number(ratio)}x"


class AtMost(NamedTuple):
    limit: float

    def wording(self, unit):
        return f"at most {self.limit / _UNITS[unit]:g} {unit}".strip()

    def judge(self, medians):
        return max(medians.values()) <= self.limit, ""


@dataclass
class Row:
    work: str
    unit: str
    target: Beats | AtMost | None = None
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, sample, column=ROTA):
        self.samples[column].append(sample)
        return self

    @property
    def medians(self):
        return {column: median(samples) for column, samples in self.samples.items()}

    def as_json(self):
        found = {"work": self.work, "medians": self.medians, "samples": self.samples}
        if self.target:
            met, _ = self.target.judge(self.medians)
            found |= {"target": self.target.wording(self.unit), "met": met}
        return found

    def cells(self, columns):
        medians, size = self.medians, _UNITS[self.unit]
        figures = [
            f"{_number(medians[column] / size)} {self.unit}".strip() if column in medians else ""
            for column in columns
        ]
        if not self.target:
            return [self.work, *figures, "", ""]
        met, ratio = self.target.judge(medians)
        verdict = {True: "met", False: "**missed**", None: "not compared"}[met]
        result = f"{ratio}, {verdict}" if ratio else verdict
        return [self.work, *figures, self.target.wording(self.unit), result]


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(rows):
    columns = list(dict.fromkeys(column for row in rows for column in row.samples))
    head = ["", *columns, "Target", "Result"]
    width = len(head) if any(row.target for row in rows) else len(head) - 2
    rule = ["---", *["---:"] * len(columns), "---", "---"]
    lines = [head, rule, *(row.cells(columns) for row in rows)]
    return "\n".join(f"| {' | '.join(line[:width])} |" for line in lines)


def machine():
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return (
        f"{processor}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}, "
        f"load {psutil.getloadavg()[0]:.1f} at the start."
    )
