"""y stays all 7."""

import torch

y = torch.full([4], 7.0)
torch.ops.aten.gelu.out(torch.tensor([1.0, 2.0]), out=y[::2])
print(y)
