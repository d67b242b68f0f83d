"""What a running command needs from its machine: memory checks, progress reports and torchrun's process group."""
