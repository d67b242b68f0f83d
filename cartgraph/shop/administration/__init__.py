"""The administration workflow: status, backups, erasure, the managed server and the demo."""
