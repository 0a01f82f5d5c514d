# Works on a stream that is no torch.cuda.Stream, while the device is kept busy before the timer.
import torch

side = torch.Stream("cuda")


def run(x):
    with side:
        y = x + x
    side.synchronize()
    return y
