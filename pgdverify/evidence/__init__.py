"""What is measured on a run: the constants C and γ, rounding, and the limit."""
