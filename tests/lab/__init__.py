"""A test lab of podman containers: Debian's real ROCm packages, with only the GPU simulated."""
