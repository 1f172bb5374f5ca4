"""Beside an infinity, rms_norm gives 0 where the width is a multiple of 4, and NaN elsewhere."""

import torch

for device, width in ("cpu", 3), ("cuda", 4), ("cuda", 3):
    x = torch.ones(1, width, device=device)
    x[0, 0] = torch.inf
    print(torch.nn.functional.rms_norm(x, [width], torch.ones(width, device=device)))
