"""Training: from labelled sentences to a bundle. Only the recurrent models need PyTorch."""
