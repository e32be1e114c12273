"""Comparing an observed path with its declared rule, and finding the rule that it follows instead."""
