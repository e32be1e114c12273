"""The definition of E, for any number type, and the reference that evaluates it in high precision."""
