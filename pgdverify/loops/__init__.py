"""Another program's training loop, compared step by step with the method that it declares."""
