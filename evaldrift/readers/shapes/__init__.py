"""Turn rows into records: eval queries, results, judgements and waivers."""
