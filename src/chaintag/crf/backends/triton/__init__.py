"""The fused kernels for CUDA, in Triton.

`likelihood`, `moments` and `paths` have the programs that run on the GPU, `tiles` has what they
share, and `kernels` launches them.
"""


class LaunchError(RuntimeError):
    """Triton could not build or start a program: there may be no C compiler, for one."""
