"""The backend in plain PyTorch, which runs on any device."""
