"""Weekboard's benchmark. Everything runs on loopback, in a temporary folder, and stops by itself."""
