"""What one run remembers for the next: history, baselines, clusters and the reranker's level."""
