import torch


def run(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.dot(x, y).reshape(1)
