# `uv run --group docs mkdocs build` writes the manual to site/. manual/pages.py gathers its pages.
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
  features: [navigation.sections, navigation.prune, content.code.copy]
plugins: [search]
markdown_extensions: [def_list, tables, pymdownx.superfences, { toc: { permalink: true } }]
