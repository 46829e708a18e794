"""A 3x3 convolution for the CPU, used where it is faster than torch's."""

from .convolution import Convolution, Ready, add_blocks, convolved, through_blocks

__all__ = ["Convolution", "Ready", "add_blocks", "convolved", "through_blocks"]
