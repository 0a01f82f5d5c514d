"""KernelBench's files: a problem has Model and get_init_inputs, and a solution has ModelNew."""

from types import ModuleType
from typing import Any

import torch

from .source import Source

# A model draws its own weights. As in KernelBench, two that draw alike from one seed agree.
SEED = 42


def refuse_misspelt(source: Source, module: ModuleType) -> None:
    """Many solutions hold a copy of Model, which would be judged in their place."""
    for name, value in vars(module).items():
        if isinstance(value, type) and name.replace("_", "").lower() in ("modelnew", "newmodel"):
            raise source.refuse(f"a solution's class is called ModelNew, not {name}")


def find_model(source: Source, module: ModuleType, entry: str | None) -> Any:
    """The class to call, or None for a file that has a function."""
    names = vars(module)
    name = next((each for each in ("ModelNew", entry, "run") if each in names), "Model")
    if name == "Model":
        refuse_misspelt(source, module)
    found = names.get(name)
    return found if isinstance(found, type) and issubclass(found, torch.nn.Module) else None


def read_init_inputs(reference: dict[str, str] | None, module: ModuleType) -> list[Any]:
    """They are the problem's, whatever a solution says. Nothing else of the problem is kept."""
    if reference is None:
        torch.manual_seed(SEED)
        return list(getattr(module, "get_init_inputs", list)())
    problem = Source(reference["file"], reference["source"])
    try:
        loaded = problem.execute({})
        inputs = read_init_inputs(None, loaded)
        vars(loaded).clear()
        return inputs
    finally:
        problem.forget()


def build(
    model: Any, module: ModuleType, reference: dict[str, str] | None, device: torch.device
) -> Any:
    inputs = [
        each.to(device) if isinstance(each, torch.Tensor) else each
        for each in read_init_inputs(reference, module)
    ]
    torch.manual_seed(SEED)
    instance = model(*inputs).to(device)
    # It stays in training mode, as in KernelBench; but with dropout there is no one right answer.
    for part in instance.modules():
        if isinstance(part, torch.nn.modules.dropout._DropoutNd):
            part.eval()
    return instance
