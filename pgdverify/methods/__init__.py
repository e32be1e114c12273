"""Training methods. Importing a kind here makes it known to saved files and to the command line."""

from pgdverify.methods.descent import Batch, Online
from pgdverify.methods.method import Method

__all__ = ["Batch", "Method", "Online"]
