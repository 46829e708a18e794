"""Our Winograd kernel beside PyTorch's fastest path for one 3x3 layer, in CPU time on one core.

Each figure is PyTorch's time over ours, so above 1 ours is faster.
"""

import itertools
import time
from unittest import mock

import torch

from planzoo.planners.networks.runtime import keep_freed_memory
from planzoo.planners.networks.winograd import Convolution

SIDES, WIDTHS = (5, 7, 9, 19), (16, 32, 64, 128, 256)
CASES = {"play, 1": (1, False), "play, 16": (16, False), "learn, 32": (32, True)}


def seconds(layer, planes, learns, by_winograd):
    def call():
        with torch.set_grad_enabled(learns):
            result = layer(planes, True)
            if learns:
                result.backward(planes.detach())

    with mock.patch.object(Convolution, "suits_winograd", lambda *_: by_winograd):
        call()
        best, spent = float("inf"), 0
        while spent < 0.03:
            began = time.process_time()
            call()
            took = time.process_time() - began
            best, spent = min(best, took), spent + took
    return best


def ratio(side, width, batch, learns):
    planes = torch.randn(batch, side, side, width, requires_grad=learns)
    layer = Convolution(width, width, 3, padding=1)
    ours = seconds(layer, planes, learns, True)
    layouts = torch.contiguous_format, torch.channels_last
    return (
        min(seconds(layer.to(memory_format=each), planes, learns, False) for each in layouts) / ours
    )


def main():
    torch.set_num_threads(1)
    keep_freed_memory()
    print(f"| Board | Channels | {' | '.join(CASES)} |\n{'|---' * (2 + len(CASES))}|")
    for side, width in itertools.product(SIDES, WIDTHS):
        ratios = " | ".join(f"{ratio(side, width, *case):.1f}" for case in CASES.values())
        print(f"| {side}x{side} | {width} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
