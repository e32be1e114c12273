"""The definition of E, evaluated in high precision or differentiated by sympy, and the papers' formulas."""
