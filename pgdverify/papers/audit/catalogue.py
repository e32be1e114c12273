"""The claims about both papers' formulas. Importing this does not import sympy."""

from pgdverify.papers.ding_wang.formula_claims import CLAIMS as RECURRENT
from pgdverify.papers.shao_wu_liu.formula_claims import CLAIMS as ONLINE

SYMBOLIC_CLAIMS = ONLINE + RECURRENT
