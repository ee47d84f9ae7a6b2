# `uv run --group docs mkdocs build` writes the manual to site/. manual/pages.py gathers its pages.
# Search needs a web server, such as `mkdocs serve`: a browser does not run it from files.
site_name: statlearn
docs_dir: manual
exclude_docs: |
  /*.py
  /__pycache__
not_in_nav: |
  /reference/
  /tests/
hooks: [manual/pages.py]
strict: true
use_directory_urls: false
validation:
  anchors: warn
  unrecognized_links: warn
theme:
  name: material
  font: false
  features: [navigation.sections, navigation.prune, content.code.copy, search.highlight]
plugins:
  # Words end at punctuation, so that cox.zph finds survival::cox.zph. A dot within a name is part of it.
  - search: { separator: '[\s\-,:;=()\[\]"/]+|\.(?=\s|$)' }
markdown_extensions: [def_list, tables, pymdownx.superfences, { toc: { permalink: true } }]
