"""A 3x3 convolution for the CPU, used where it is faster than torch's."""

from .convolution import Convolution, through_blocks

__all__ = ["Convolution", "through_blocks"]
