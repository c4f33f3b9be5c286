"""The fonts that the app brings along. The large ones load when text first needs them."""

import re
from typing import Final

import flet as ft

TEXT, CODE = "text", "code"
_NEEDED_BY: Final = {
    "emoji": re.compile("[\u231a-\u23ff\u2600-\u2bff\ufe0f\U0001f000-\U0001faff]"),
    "cjk": re.compile("[\u2460-\u24ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff00-\uffef]"),
}
FALLBACK: Final = (TEXT, *_NEEDED_BY, CODE)


def load(page: ft.Page, *families: str) -> None:
    # The native window has the system's fonts, and may not read this format.
    if page.web and (new := [each for each in families if each not in (page.fonts or {})]):
        page.fonts = {**(page.fonts or {}), **{each: f"fonts/{each}.woff2" for each in new}}


def provide_for(page: ft.Page, text: str) -> None:
    if not text.isascii():
        load(page, *(family for family, letters in _NEEDED_BY.items() if letters.search(text)))
