"""The likelihood of a mixed model, and the search for its maximum. Numbers in, numbers out."""
