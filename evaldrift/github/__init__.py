"""What GitHub tells a run, and its REST API."""
