"""Linear-chain CRFs over sparse features, without PyTorch."""
