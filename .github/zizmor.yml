rules:
  unpinned-uses:
    config:
      policies:
        # These are pinned by tag. Any other action needs a commit SHA.
        "actions/*": ref-pin
        "OWNER/evaldrift": ref-pin
  self-repository:
    disable: true # It asks for `uses: $/`, which actionlint 1.7.12 rejects.
