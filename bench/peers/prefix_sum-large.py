import torch


def run(x: torch.Tensor) -> torch.Tensor:
    return x.cumsum(0)
