"""What one run keeps for the next: history, baselines, clusters and the reranker's level."""
