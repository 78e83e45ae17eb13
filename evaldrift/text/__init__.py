"""Words and sentences: cutting, naming and masking."""
