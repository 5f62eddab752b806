"""Replace a line that holds only a link to a file of benchmark results by that file's content."""

import re

RESULTS_LINK = re.compile(r"^\[[^]]+\]\((\.\./benchmarks/results/\w+\.md)\)$", re.MULTILINE)


def include_results(app, document_name, source):
    source[0] = RESULTS_LINK.sub("```{include} \\1\n```", source[0])


def register(app):
    app.connect("source-read", include_results)
