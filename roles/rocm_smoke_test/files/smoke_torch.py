"""A checked matrix multiply on every GPU that a PyTorch environment sees. It prints its verdict as smoke.hip does."""

from __future__ import annotations

import torch


def check() -> str:
    if not torch.cuda.is_available():
        return f"no_device torch {torch.__version__} sees no GPU."
    a, b = (torch.randint(1, 9, (256, 256)).float() for _matrix in range(2))
    poison = torch.full((256, 256), -12345.5)
    for device in range(torch.cuda.device_count()):
        try:
            out = poison.cuda(device)
            torch.mm(a.cuda(device), b.cuda(device), out=out)
            result = out.cpu()
        except RuntimeError as error:
            return f"{'busy' if 'out of memory' in str(error) else 'error'} GPU {device}: {str(error).splitlines()[0]}"
        if torch.equal(result, poison):
            return f"untouched GPU {device} never wrote the output."
        if not torch.equal(result, a @ b):
            return f"wrong The product on GPU {device} differs from the CPU's."
    return f"correct torch {torch.__version__} equals the CPU on {torch.cuda.device_count()} GPU(s)."


print("verdict", check())
