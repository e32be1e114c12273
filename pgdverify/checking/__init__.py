"""Finding the theorem that covers a run, and checking its claims."""
