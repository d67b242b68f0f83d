"""Queries for backups, restores and the erasure of customers."""
