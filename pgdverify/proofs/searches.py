"""The statements that `prove` can seek."""

# One line a search: "module:function". It takes (run, budget) and its own keyword-only options, and returns
# a `Proof` or raises `Undecided`.
SEARCHES = {
    "batch-convergence": "pgdverify.proofs.batch:prove_convergence",
}
