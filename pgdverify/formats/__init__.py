"""The files in which runs are stored. docs/formats.md defines them."""
