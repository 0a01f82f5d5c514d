import torch


def run(A: torch.Tensor) -> torch.Tensor:
    return A.T.contiguous()
