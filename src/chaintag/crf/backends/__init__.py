"""The chain's computations on each device."""
