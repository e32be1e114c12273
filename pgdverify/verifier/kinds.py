"""The kinds of statement that a certificate may hold."""

# One line a kind: "module:class".
KINDS = {
    "strict-minimiser": "pgdverify.verifier.trap:Trap",
    "batch-convergence": "pgdverify.verifier.batch:BatchConvergence",
}
