"""The two sets of ports, each able to run a function of this folder with its own `Platform`.

    side.call(function, *arguments)  # function(platform, *arguments), awaited if need be

The browser's set runs in Chromium, in a worker, as it does in the app. Arguments, results and
exceptions travel pickled.
"""

import asyncio
import base64
import inspect
import pickle
import traceback


async def _call(platform, function, arguments):
    result = function(platform, *arguments)
    return await result if inspect.isawaitable(result) else result


class NativeSide:
    def __init__(self, folder):
        self._folder = folder

    def call(self, function, *arguments):
        from rota_sync.native import Native
        from rota_sync.native.storage import File

        platform = Native(File(self._folder / "rota.db"))
        return asyncio.run(_call(platform, function, arguments))


class BrowserSide:
    """`evaluate` hands a request to `answer` in the browser, and returns what that returns."""

    def __init__(self, evaluate):
        self._evaluate = evaluate

    def call(self, function, *arguments):
        result, error = _decode(self._evaluate(_encode((function, arguments))))
        if error:
            raise error
        return result


async def answer(request):
    """Each call starts from what IndexedDB holds, as a page does after a restart."""
    from rota_sync.browser import Browser
    from rota_sync.browser.storage import Indexed

    try:
        platform = Browser(await Indexed.load("ports"))
        return _encode((await _call(platform, *_decode(request)), None))
    except Exception as error:
        error.add_note(f"In the browser:\n{traceback.format_exc()}")
        return _encode((None, error))


def _encode(value):
    return base64.b64encode(pickle.dumps(value, protocol=5)).decode()


def _decode(text):
    return pickle.loads(base64.b64decode(text))
