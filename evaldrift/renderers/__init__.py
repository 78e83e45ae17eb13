"""Turn a report into text. Renderers decide nothing."""
