"""evoherd as it is installed and deployed: Cargo, Docker Compose, Kubernetes and Slurm."""
