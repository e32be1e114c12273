"""What the two papers' printed formulas share: their notation, and the way that sympy proves them."""
