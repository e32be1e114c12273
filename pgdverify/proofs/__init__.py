"""The search for proofs, in interval arithmetic. `pgdverify.verifier` re-checks what it finds."""
