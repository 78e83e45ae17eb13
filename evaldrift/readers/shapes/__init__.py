"""Rows to records: queries, traffic, results and judgements."""
