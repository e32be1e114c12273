"""Training methods. Importing a kind here makes it known to saved files and to the command line."""

from pgdverify.methods.descent import Batch, Online
from pgdverify.methods.method import Method
from pgdverify.methods.sgd import SGD

__all__ = ["SGD", "Batch", "Method", "Online"]
