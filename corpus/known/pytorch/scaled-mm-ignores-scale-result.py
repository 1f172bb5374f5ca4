"""Every element is 16, whatever scale_result is."""

import torch

ones = torch.ones(16, 16, device="cuda").to(torch.float8_e4m3fn)
one = torch.tensor(1.0, device="cuda")
for scale in one, 4 * one:
    d = torch._scaled_mm(ones, ones.T, one, one, scale_result=scale, out_dtype=ones.dtype)
    print(d.float().unique())
