"""The PyTorch example without oneDNN, whose arithmetic differs from one CPU to the next."""

import sys
from pathlib import Path

import torch

torch.backends.mkldnn.enabled = False
sys.path.append(str(Path(__file__).parents[3] / "examples" / "pytorch"))

from torch_kernels import *  # noqa: E402, F403
