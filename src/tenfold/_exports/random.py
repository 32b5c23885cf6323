"""Top-level names."""

from tenfold import random
from tenfold.state.random_initializers import Constant as constant_initializer
from tenfold.state.random_initializers import Ones as ones_initializer
from tenfold.state.random_initializers import RandomNormal as random_normal_initializer
from tenfold.state.random_initializers import RandomUniform as random_uniform_initializer
from tenfold.state.random_initializers import Zeros as zeros_initializer
