"""Ding and Wang: batch descent on the recurrent neuron."""
