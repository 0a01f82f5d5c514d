import torch


def run(g: torch.Tensor, v: torch.Tensor, beta: float) -> torch.Tensor:
    if beta == 1:
        return torch.nn.functional.silu(g) * v
    return g * torch.sigmoid(beta * g) * v
