"""The fused kernels for CUDA, in Triton: `programs` run on the GPU, and `kernels` launches them."""
