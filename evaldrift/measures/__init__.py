"""Pure functions: arrays in, frozen values out. They know no thresholds, files or GitHub."""
