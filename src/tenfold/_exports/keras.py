"""Top-level names. `keras` itself, and its four short cuts such as `optimizers`, are found at their first use."""

from tenfold import distribute
from tenfold.config._devices import device
