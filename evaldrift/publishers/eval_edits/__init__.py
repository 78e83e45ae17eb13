"""Turn the edits that labelling makes into new contents for the eval set's own files."""

from evaldrift.publishers.eval_edits.changes import FileChange, apply_changes
from evaldrift.publishers.eval_edits.describing import describe_change
from evaldrift.publishers.eval_edits.planning import plan_edits

__all__ = ["FileChange", "apply_changes", "describe_change", "plan_edits"]
