"""May this system ship? Results are joined, scored, clustered and held to their limits."""
