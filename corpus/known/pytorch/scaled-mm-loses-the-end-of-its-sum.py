"""The sum of 66,576 ones is 66,560."""

import torch

ones = torch.ones(16, 66576, device="cuda").to(torch.float8_e4m3fn)
one = torch.tensor(1.0, device="cuda")
print(torch._scaled_mm(ones[:1], ones.T, one, one, out_dtype=torch.float32).unique())
