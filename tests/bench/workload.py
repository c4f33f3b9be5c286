"""Seeded routines, edits and transcripts, made of the English prose of Python's own manual."""

import random
import re
import time
from functools import cache
from pydoc_data.topics import topics

from rota_engine.model.event import Call, Prompt, Result, Text

_SUBJECTS = ("Inbox", "Release", "Invoice", "Backlog", "Security", "Café", "Roadmap", "Support")
_JOBS = ("briefing", "digest", "triage", "review", "watch", "summary", "check")


@cache
def _sentences():
    paragraphs = (" ".join(p.split()) for page in topics.values() for p in page.split("\n\n"))
    found = (each for p in paragraphs for each in re.split(r"(?<=\.) (?=[A-Z])", p))
    return sorted({each for each in found if re.fullmatch(r"[A-Z][^|=*>]{30,200}\.", each)})


class Author:
    """Writes routines and edits them. `texts` is what their instructions must now be."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.texts = []

    def prose(self, fewest, most):
        sentences = self.random.choices(_sentences(), k=self.random.randint(fewest, most))
        return "".join(each + self.random.choice("  \n") for each in sentences).strip()

    def routine(self):
        self.texts.append(self.prose(3, 12))
        pick = self.random.choice
        # Hours from now, so that no routine starts a run in the middle of a measurement.
        hour = (time.gmtime().tm_hour + self.random.randint(3, 21)) % 24
        days = pick(("*", "*", "1-5", "1", "5"))
        return {
            "name": f"{pick(_SUBJECTS)} {pick(_JOBS)} {len(self.texts)}",
            "description": self.prose(1, 1),
            "schedule": f"{pick((0, 15, 30, 45))} {hour} * * {days}",
            "instructions": self.texts[-1],
        }

    def edit(self, index):
        """One save: mostly a few words changed, sometimes a sentence added or a clause cut.

        The peers get the splice. Rota gets only the new text, as from a form, and finds it itself.
        """
        old, dice = self.texts[index], self.random
        words = [match.span() for match in re.finditer(r"\S+", old)]
        (kind,) = dice.choices(("reword", "add", "cut"), (70, 15, 15 * (len(words) > 40)))
        first = dice.randrange(1, len(words) - 1)
        count = {"reword": dice.randint(1, 3), "add": 0, "cut": dice.randint(4, 14)}[kind]
        start, end = words[first][0], words[min(first + count, len(words) - 1)][0]
        sentence = self.prose(1, 1).split()
        new = {"reword": sentence[1 : dice.randint(2, 4)], "add": sentence, "cut": []}[kind]
        inserted = "".join(f"{word} " for word in new)
        if inserted == old[start:end]:
            return self.edit(index)
        self.texts[index] = text = old[:start] + inserted + old[end:]
        return {"index": index, "splice": [start, end - start, inserted], "text": text}

    def edits(self, count, among=None):
        """Of each routine in turn, or of only so many of them."""
        order = self.random.sample(range(len(self.texts)), min(among or count, len(self.texts)))
        return [self.edit(order[number % len(order)]) for number in range(count)]

    def run(self, index):
        """A run's result, and its transcript: the prompt, a few tool calls, the answer."""
        events = [Prompt(kind="prompt", text=self.texts[index])]
        for _ in range(self.random.randint(1, 3)):
            call = {"id": self.random.randbytes(12).hex(), "tool": "read_file"}
            path = f"notes/{self.random.randbytes(4).hex()}.md"
            events.append(Call(kind="call", **call, arguments={"path": path}))
            events.append(Result(kind="result", **call, state="ok", text=self.prose(3, 20)))
        result = self.prose(2, 12)
        return result, [*events, Text(kind="text", text=result)]
