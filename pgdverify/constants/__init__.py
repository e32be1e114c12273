"""What is measured on a run: the constants C and γ, their a priori bounds, rounding, and the limit."""
