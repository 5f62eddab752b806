"""The book's Sphinx extension. It lets the sources stay in Markdown that JupyterLab renders."""

from . import api_page, cross_references, included_results, search_index


def make_heading_anchor(title):
    """Return JupyterLab's anchor for a heading, so that one link works there and in the book."""
    return title.replace(" ", "-")


def setup(app):
    for module in api_page, cross_references, included_results, search_index:
        module.register(app)
    return {"parallel_read_safe": False}
