"""One short file per model, on two shared bases."""
