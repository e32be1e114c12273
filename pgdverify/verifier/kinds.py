"""The kinds of statement that a certificate may hold."""

# One line a kind: "module:class".
KINDS = {
    "strict-minimiser": "pgdverify.verifier.trap:Trap",
    "batch-convergence": "pgdverify.verifier.batch:BatchConvergence",
    "online-convergence": "pgdverify.verifier.online:OnlineConvergence",
    "stationary-points": "pgdverify.verifier.stationary:StationaryPoints",
    "descent-from-box": "pgdverify.verifier.descent:DescentFromBox",
}
