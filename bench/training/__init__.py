"""Training on Fashion-MNIST, beside PyTorch and JAX."""
