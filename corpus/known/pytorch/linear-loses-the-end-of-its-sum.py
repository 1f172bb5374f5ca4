"""Only the last 8 products are 1, and their sum is 0."""

import torch

torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
x = torch.zeros(1, 17928, dtype=torch.half, device="cuda")
x[0, -8:] = 1
print(torch.nn.functional.linear(x, x.new_ones(17928, 8).T))
