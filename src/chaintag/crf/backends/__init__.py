"""The chain's computations on each device.

`Chain` asks for marginals, paths and the like from one of two modules with the same functions:

    inference           through `operators`, which add derivatives to the kernels of a device
    pytorch.inference   in plain PyTorch, for export, torch.func and forward mode

`devices` says what a device's kernels are, and lists the devices that have them.
"""
