import torch


def run(x: torch.Tensor) -> torch.Tensor:
    return x.softmax(1)
