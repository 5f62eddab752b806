"""Keep the chapters' code out of the search index; book/static/book.js does so for excerpts."""

from docutils import nodes


def is_cell_input(node):
    return isinstance(node, nodes.container) and "cell_input" in node["classes"]


def exclude_cell_inputs(app):
    """Make the HTML builder index a copy of each page without its code cells."""
    index_page = getattr(app.builder, "index_page", None)

    def index_prose(page_name, doctree, title):
        prose = doctree.deepcopy()
        for node in list(prose.findall(is_cell_input)):
            node.parent.remove(node)
        index_page(page_name, prose, title)

    if index_page:
        app.builder.index_page = index_prose


def register(app):
    app.connect("builder-inited", exclude_cell_inputs)
