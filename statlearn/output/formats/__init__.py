"""A result as a file: LaTeX, Word, Markdown or CSV. In each, the text of a label stays text."""
