"""Each module here is a section, which the command line finds by its name.

It has a docstring, whose first line is the table's title, and `run(bench)`, which yields `Row`s.
"""
