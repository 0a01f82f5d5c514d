import torch


def run(x: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(x)
