r"""Turn the plain text "Figure 4.2" and "Eq. (4.1)" into links to the figure and the equation.

The targets are figures shown with `number="4.2"` and display formulas that hold `\tag{4.1}`.
"""

import re

from docutils import nodes
from sphinx.util import logging
from sphinx.util.nodes import make_refnode

LOGGER = logging.getLogger(__name__)

FIGURE_LABEL = re.compile(r'<strong class="nlk-number">Figure (\d+\.\d+)\.</strong>')
EQUATION_LABEL = re.compile(r"\\tag\{(\d+\.\d+)\}")
REFERENCE = re.compile(r"(Figure\s\d+\.\d+|(?:Eq\.|Equation)\s\(\d+\.\d+\))")
NUMBER = re.compile(r"\d+\.\d+")


def make_anchor(kind, number):
    """Return the HTML id of a figure or equation, such as "figure-4-2"."""
    return f"{kind}-{number.replace('.', '-')}"


def get_targets(environment):
    """Return the mapping from each anchor to the name of the document that holds it."""
    return vars(environment).setdefault("numbered_targets", {})


def collect_targets(app, doctree):
    """Give each numbered figure and equation of one document an anchor."""
    for node_type, label, kind in [
        (nodes.raw, FIGURE_LABEL, "figure"),
        (nodes.math_block, EQUATION_LABEL, "equation"),
    ]:
        for node in list(doctree.findall(node_type)):
            for number in label.findall(node.astext()):
                anchor = make_anchor(kind, number)
                get_targets(app.env)[anchor] = app.env.docname
                target = nodes.raw("", f'<div id="{anchor}"></div>', format="html")
                node.parent.insert(node.parent.index(node), target)


def unwrap_numbered_equations(app, doctree):
    """Stop Sphinx from wrapping a multi-line formula in `split`, where TeX forbids a tag."""
    for node in doctree.findall(nodes.math_block):
        if EQUATION_LABEL.search(node.astext()) and not node["nowrap"]:
            node["nowrap"] = True
            node[:] = [nodes.Text(rf"\[{node.astext()}\]")]


def link_references(app, doctree, document_name):
    """Replace each reference in the prose of one document by a link."""
    for text in list(doctree.findall(nodes.Text)):
        parts = REFERENCE.split(text)
        if len(parts) > 1 and isinstance(text.parent, (nodes.paragraph, nodes.emphasis)):
            replacement = [nodes.Text(part) for part in parts]
            replacement[1::2] = [make_link(app, document_name, part) for part in parts[1::2]]
            text.parent.replace(text, replacement)


def make_link(app, document_name, reference):
    kind = "figure" if reference.startswith("Figure") else "equation"
    anchor = make_anchor(kind, NUMBER.search(reference)[0])
    label = nodes.Text(re.sub(r"\s", "\N{NO-BREAK SPACE}", reference))
    target_document = get_targets(app.env).get(anchor)
    if target_document is None:
        LOGGER.warning("%r refers to no numbered %s", reference, kind, location=document_name)
        return label
    return make_refnode(app.builder, document_name, target_document, anchor, label)


def register(app):
    app.connect("doctree-read", collect_targets)
    app.connect("doctree-read", unwrap_numbered_equations)
    app.connect("doctree-resolved", link_references)
