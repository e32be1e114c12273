"""The certificate format and its re-checker in Arb.

This is a second implementation on purpose. Of the rest of pgdverify it imports only `errors`.
"""
