"""Import this once, and `torch.compile` keeps Tilefold's calls in its graph.

Autograd and `torch.vmap` work without it.
"""

import torch

from . import _torch, fourier, histogram, reduce, scan, scatter, tabulate  # noqa: F401 (the operators)

torch.compiler.allow_in_graph([fourier, histogram, reduce, scan, scatter, tabulate])
