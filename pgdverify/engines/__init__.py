"""What advances runs."""
