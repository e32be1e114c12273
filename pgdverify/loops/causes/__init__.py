"""The rule that a loop follows instead of the declared one."""
