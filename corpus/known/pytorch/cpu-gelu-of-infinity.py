"""GELU of infinity is infinity in float64, and NaN in float32."""

import torch

for dtype in torch.float64, torch.float32:
    print(torch.nn.functional.gelu(torch.tensor([1, torch.inf], dtype=dtype)))
