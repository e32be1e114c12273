"""The release's number. It stands apart so that no module imports the package's root, which imports them all."""

VERSION = "0.2.0"
