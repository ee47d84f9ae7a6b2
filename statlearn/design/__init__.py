"""The numeric design of a model, and its products with vectors, block by block."""

from statlearn.design.design import Design
from statlearn.design.packed import Sums, Working
from statlearn.design.parts import Coded, Coding, Numeric, Part, Sparse, Term

__all__ = ["Coded", "Coding", "Design", "Numeric", "Part", "Sparse", "Sums", "Term", "Working"]
