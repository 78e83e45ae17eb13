"""Check that an eval set still represents production, and gate releases per cluster."""

__version__ = "1.0.0"
