"""A module a screen. Each has `build(app, *parts of its route) -> Screen`, and loads on demand."""
