"""Taking a sentence apart into a schedule and a task, and reading a model's attempt at the same."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Final, NamedTuple

from rota_engine.model.errors import BadInput
from rota_engine.model.schedule import Manual, Once, Schedule
from rota_engine.rules import fields
from rota_engine.rules.phrase_parts import WEEKDAY
from rota_engine.rules.phrases import parse_schedule

LONGEST_SENTENCE: Final = 1000
NEEDS_FOLDER: Final = "It seems to work on a project, so it needs a folder."

_MOST_WORDS: Final = 16
_FEWEST_WORDS: Final = 3
_LONGEST_NAME: Final = 40
_WORD: Final = re.compile(r"[^\s,;—]+")
_MARKS: Final = " \t\n,;:.!?-–—()\"'“”"
# A phrase that the parser accepts may still be part of the task: "what happened today".
_MEANT: Final = re.compile(
    r"\b(every|each|once|everyday|hourly|daily|nightly|weekly|monthly|tomorrow|tonight|in|at"
    r"|\w+days|weekends|mornings|afternoons|evenings|nights)\b|\d|\*|^on |^\w+day \w",
    re.IGNORECASE,
)
# Beside a phrase, one of these changes its meaning: "every other Tuesday".
_QUALIFIER: Final = re.compile(
    r"(every|each|other|alternate|first|second|third|fourth|last|twice|times|except|excluding|but"
    r"|between|until|during|before|after|around|past|half|quarter|starting|not|\d\S*"
    rf"|of (the|each|every) month|from \d\S*|(and|or|on) {WEEKDAY}s?|on week\w+"
    r"|(at|by) (?!the\b|an?\b|https?:)\S+)",
    re.IGNORECASE,
)
_TIMING: Final = re.compile(
    r"\b((every|each) (\w+ ){0,2}(minute|hour|day|week|fortnight|month|quarter|year|\w+day)s?"
    r"|(twice|times) (an?|per) \w+|biweekly|fortnightly|quarterly|yearly|annually"
    r"|\w+ \w+day of (the|each|every) month"
    r"|\d\d?(:\d\d)? ?[ap]m|at \d\d?(:\d\d)?|at noon|at midnight|(half|quarter) (past|to) \w+)\b",
    re.IGNORECASE,
)
_AGAIN: Final = re.compile(
    r"(?:^|(?<=[.!?,;\n]))[ \t]*(?:(?:and|now|please|can you|could you) )*"
    r"(?:do|run|repeat|send me) (?:this|that|it)(?: again)? (?P<when>[^\n]+?)(?:,? please)?[.!?]?$",
    re.IGNORECASE,
)
_NEEDS: Final = {
    r"repo|repository|commits?|codebase|folder|my (code|project|notes|files)|dependencies|readme": (
        NEEDS_FOLDER
    ),
    r"(fix|edit|update|rewrite|delete|rename|tidy|format) (the|my|any|all)": (
        "To change files it needs the mode edit, and your grant."
    ),
    r"run (the |my |our )?\w*(tests?|build|lint\w*|script)": (
        "To run commands it needs that switch, and your grant."
    ),
    r"my (inbox|e?mails?|calendar)|slack|jira|notion|pull requests?": (
        "To reach your accounts it needs a connector, and your grant."
    ),
    r"(e?mail|text) me": "To be sent to you, it needs a delivery channel.",
}


class Parts(NamedTuple):
    """`schedule` is None if the sentence has none, or has the words `unread` about its timing."""

    schedule: Schedule | None
    task: str
    unread: str = ""
    phrase: str = ""


class Proposal(NamedTuple):
    name: str
    instructions: str
    schedule: str


class _Phrase(NamedTuple):
    start: int
    end: int
    schedule: Schedule


def checked(sentence: str) -> str:
    if not sentence.strip(_MARKS):
        raise BadInput('Say what it should do and when, as in "AI news brief, weekday mornings".')
    if len(sentence) > LONGEST_SENTENCE:
        raise BadInput(
            f"The sentence is past the limit of {LONGEST_SENTENCE:,} characters. Shorten it, and "
            "add the details to the draft."
        )
    return "".join(filter(str.isprintable, " ".join(fields.prose("sentence", sentence).split())))


def split(sentence: str, zone: str, now: float) -> Parts:
    """Finds the longest stretch that the parser understands whole."""
    found = max(_phrases(sentence, "", zone, now), key=_rank, default=None)
    if found is None:
        timing = _TIMING.search(sentence)
        return Parts(None, _sentence(sentence), timing[0] if timing else "")
    phrase = sentence[found.start : found.end].strip(_MARKS.replace("*", ""))
    before, after = sentence[: found.start], sentence[found.end :]
    before = before.removesuffix("at ") if phrase.startswith("the end") else before
    task, schedule = _joined(before, after), found.schedule
    # The rest of it may stand apart: "Daily brief at 7".
    if further := max(_phrases(task, phrase, zone, now), key=_rank, default=None):
        left, right = task[: further.start], task[further.end :]
        if not _qualified(left, "", right):
            after = after.replace(task[further.start : further.end], "", 1)
            task, schedule = _joined(left, right), further.schedule
    timing = _TIMING.search(task)
    if unread := _qualified(before, phrase, after) or (timing and timing[0]):
        return Parts(None, _sentence(sentence), unread)
    return Parts(schedule, _sentence(task), phrase=phrase)


def _phrases(text: str, lead: str, zone: str, now: float) -> Iterator[_Phrase]:
    """The stretches of `text` that make a schedule, when they follow `lead`."""
    words = list(_WORD.finditer(text))
    for place, first in enumerate(words):
        for last in words[place : place + _MOST_WORDS]:
            phrase = text[first.start() : last.end()].strip(_MARKS)
            # A further part needs its preposition, or the sentence's end: not "my 9am meeting".
            ends = last is words[-1] and re.match(r"(?i)\d\S*( ?[ap]m|:)", phrase)
            bare = lead and not (ends or re.match("(?i)at |on |in the ", phrase))
            count = re.search(r", \d+$", phrase) and re.match(" [a-z]", text[last.end() :])
            noun = re.search(r"(?i)\bthe sun\b", text[max(first.start() - 4, 0) : last.end()])
            if bare or count or noun or not _MEANT.search(phrase):
                continue
            if (schedule := parsed(f"{lead} {phrase}", zone, now)) and schedule.rule != Manual():
                yield _Phrase(first.start(), last.end(), schedule)


def parsed(phrase: str, zone: str, now: float) -> Schedule | None:
    try:
        return parse_schedule(phrase, zone, now)
    except BadInput:
        return None


def _rank(phrase: _Phrase) -> tuple[bool, int]:
    return not isinstance(phrase.schedule.rule, Once), phrase.end - phrase.start


def _qualified(before: str, phrase: str, after: str) -> str:
    """The phrase with the words beside it that change its meaning; "" if there are none."""
    leading = re.search(rf"(?i)(?<!\S){_QUALIFIER.pattern} $", before)
    trailing = re.match(rf"(?i)(,(?! \d))? {_QUALIFIER.pattern}(?!\w)", after)
    if not (leading or trailing):
        return ""
    return f"{leading[0] if leading else ''}{phrase}{trailing[0] if trailing else ''}"


def _joined(before: str, after: str) -> str:
    return f"{before.rstrip(' ,;:-–—(')} {after.lstrip(' ,;:-–—)')}".strip()


def _sentence(task: str) -> str:
    text = re.sub(r"(?i)^((please|can you|could you|and|then) )+", "", task.strip(" ,;:-–—"))
    if not text.strip(_MARKS):
        return ""
    first = text.split()[0]
    text = text[0].upper() + text[1:] if first.isalpha() and first.islower() else text
    # A full stop after an address would be read as a part of it.
    return text if text[-1] in ".!?。" or "/" in text.split()[-1] else f"{text}."


def name_for(task: str) -> str:
    text = re.sub(
        r"(?i)^((give|send|tell|show|e?mail|text|remind) me (to )?)?(an? |the )?", "", task
    )
    text = re.split(r"[,;:.!?] | (?:and|so|then) ", re.sub(r"https?://(www\.)?", "", text))[0]
    if len(text) > _LONGEST_NAME:
        text = text[: _LONGEST_NAME + 1].rpartition(" ")[0] or text[:_LONGEST_NAME]
    text = re.sub(r"(?i)( (an?|the|of|in|on|for|to|from|with|my|our|at|about))+$", "", text)
    text = text.strip(_MARKS)
    return text[:1].upper() + text[1:] or "New routine"


def needs(sentence: str) -> list[str]:
    """What a draft is not given, but seems to want."""
    return [note for words, note in _NEEDS.items() if re.search(rf"(?i)\b({words})\b", sentence)]


def proposal(answer: str) -> Proposal | None:
    """The JSON object in a model's answer. Whatever else it holds, a mode say, is left out."""
    text = answer.rpartition("</think>")[2]
    try:
        found, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
        name = fields.line("name", found.get("name"))
        instructions = fields.prose("instructions", found.get("instructions"))
        return Proposal(name, instructions, fields.line("schedule", found.get("schedule") or ""))
    except (ValueError, RecursionError, BadInput):
        return None


def repetition(messages: Sequence[str], zone: str, now: float) -> Proposal | None:
    """What the last of a person's messages asks for, if it ends as "do this every weekday at 8".

    "This" is all that they have written since they last asked so.
    """
    *earlier, message = (each.strip() for each in messages)
    if not (found := _asks_again(message, zone, now)):
        return None
    parts = [*takewhile(lambda each: not _asks_again(each, zone, now), earlier[::-1])][::-1]
    rest = _sentence(message[: found.start()])
    parts += [rest] if len(rest.split()) >= _FEWEST_WORDS else []  # Not "Great, do this daily".
    return Proposal(name_for(parts[0]), "\n\n".join(parts), found["when"]) if parts else None


def _asks_again(message: str, zone: str, now: float) -> re.Match[str] | None:
    found = _AGAIN.search(message, max(0, len(message) - LONGEST_SENTENCE))
    schedule = parsed(found["when"], zone, now) if found else None
    return found if schedule and schedule.rule != Manual() else None


def tells_when(text: str, zone: str, now: float) -> bool:
    parts = split(text[:LONGEST_SENTENCE], zone, now)
    return bool(parts.schedule or parts.unread)


def without_schedule(instructions: str, schedule: Schedule, now: float) -> str:
    """A run that is told "every Monday" may try to schedule itself, or wait for Monday."""
    if len(instructions) > LONGEST_SENTENCE:
        return instructions
    parts = split(instructions, schedule.zone, now)
    repeats = parts.schedule and parts.schedule.kind == schedule.kind
    # "The daily notes" and "the meetings on Monday" belong to the task.
    recurs = re.search(r"(?i)\b(every|each|\w+days)\b|ly ", parts.phrase)
    adverb = parts.phrase.endswith("ly") and instructions.rstrip(".").endswith(parts.phrase)
    if not (repeats and parts.task and (recurs or adverb)):
        return instructions
    return re.sub(r" (for|on)(?=\.$| and )", "", parts.task, count=1)
