"""The app packaged for browsers, where it is a device of its own with the role of editor.

On a computer, `site` builds it from `runtime` and `static/`. In the browser, `static/page.js`
starts a worker that runs `main`, which shows the app on a `device`. Those two and `bytecode` may
import nothing native.
"""
