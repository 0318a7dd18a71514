"""Gradients of C functions beside JAX's, and of models beside PyTorch's."""
