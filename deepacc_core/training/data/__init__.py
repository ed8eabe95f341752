"""Training folders, and the examples drawn from them."""
