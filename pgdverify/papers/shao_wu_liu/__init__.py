"""Shao, Wu and Liu: online descent on a network with one hidden layer."""
