"""Expand each list item of book/api.md into the docstrings of its name and its listed members."""

import inspect
import pkgutil
import re

API_DOCUMENT_NAME = "book/api"
ENTRY = re.compile(r"^- `(?P<name>nlk[\w.]+)`:(?P<text>.*(?:\n  .*)*)", re.MULTILINE)


def list_members(entry):
    """Return the names that follow "Members:" in a match of `ENTRY`."""
    return re.findall(r"`(\w+)`", entry["text"].partition("Members:")[2])


def format_directive(entry):
    """Return the autodoc directive for a match of `ENTRY`, as a MyST block."""
    value = pkgutil.resolve_name(entry["name"])
    kind = "function"
    if inspect.isclass(value):
        kind = "exception" if issubclass(value, Exception) else "class"
    lines = [f".. auto{kind}:: {entry['name']}"]
    if members := list_members(entry):
        lines.append(f"   :members: {', '.join(members)}")
    return "\n".join(["```{eval-rst}", *lines, "```"])


def expand_entries(app, document_name, source):
    if document_name == API_DOCUMENT_NAME:
        source[0] = ENTRY.sub(format_directive, source[0])


def register(app):
    app.connect("source-read", expand_entries)
