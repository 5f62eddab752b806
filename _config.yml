title: Learning nonlocal models of waves
author: the nlk developers
only_build_toc_files: true
exclude_patterns: [".*", _build, build, benchmarks, tests, README.md, CONTRIBUTING.md, CHANGELOG.md]

execute:
  execute_notebooks: force
  timeout: 300
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

sphinx:
  recursive_update: true
  local_extensions:
    nlk_book: book/extensions
  config:
    # Listed in full to leave out Thebe, whose script is for a network service and raises an error.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_multitoc_numbering
      - sphinx_togglebutton
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - nlk_book
    html_show_copyright: false
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_theme_options:
      navbar_persistent: []  # a second search bar would disable the menu on phones
    myst_heading_anchors: 3
    myst_heading_slug_func: nlk_book.make_heading_anchor
    nb_render_markdown_format: myst  # formulas and tables in computed text
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_ipywidgets_js: {}  # no scripts from the network
    default_role: code
    autodoc_member_order: bysource
    autodoc_typehints: none
