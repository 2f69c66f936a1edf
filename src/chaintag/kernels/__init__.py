"""The native core, on NumPy arrays."""

from chaintag.kernels.chain import ChainKernel, chain_kernel
from chaintag.kernels.machine import default_threads

__all__ = ["ChainKernel", "chain_kernel", "default_threads"]
