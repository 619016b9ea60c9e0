"""Runs other people's programs through the alias. docs/conformance.md gives the method."""
