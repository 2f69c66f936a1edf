"""The training loop: epochs, checkpoints, progress, and several processes."""
