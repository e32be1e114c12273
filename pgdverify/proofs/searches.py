"""The statements that `prove` can seek."""

# One line a search: "module:function". It takes (run, budget) and its own keyword-only options, and returns
# a `Proof` or raises `Undecided`.
SEARCHES = {
    "batch-convergence": "pgdverify.proofs.batch:prove_convergence",
    "online-convergence": "pgdverify.proofs.online:prove_convergence",
    "stationary-points": "pgdverify.proofs.stationary:prove_stationary_points",
    "descent-from-box": "pgdverify.proofs.descent:prove_descent",
}
