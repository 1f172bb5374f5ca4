"""Tests PyTorch and Triton kernels against oracles, with no tolerances. See docs/python.md."""

from ._assertion import Ulps, assert_correct
from ._contract import Contract
from ._subject import Case, Declined, subject

__all__ = ["Case", "Contract", "Declined", "Ulps", "assert_correct", "subject"]
