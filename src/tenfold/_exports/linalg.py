"""Top-level names."""

from tenfold import linalg
from tenfold.linalg import eig, eigvals, einsum, eye, norm, tensordot
