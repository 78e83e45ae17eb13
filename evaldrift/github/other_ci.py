"""What other CI systems tell a run through variables, so that a merge request is known as one."""

from collections.abc import Mapping

# For each system: a variable that is set only for a proposed change, and the branch it would join.
_PROPOSED_CHANGE = {
    "GitLab": ("CI_MERGE_REQUEST_IID", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
    "GitLab, by the merge request's global id": ("CI_MERGE_REQUEST_ID", ""),
    "GitLab, for a mirror": ("CI_EXTERNAL_PULL_REQUEST_IID", ""),
    "Azure Pipelines": ("SYSTEM_PULLREQUEST_PULLREQUESTID", "SYSTEM_PULLREQUEST_TARGETBRANCH"),
    "Bitbucket": ("BITBUCKET_PR_ID", "BITBUCKET_PR_DESTINATION_BRANCH"),
    "Buildkite": ("BUILDKITE_PULL_REQUEST", "BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
    "CircleCI": ("CIRCLE_PULL_REQUEST", ""),
    "Drone": ("DRONE_PULL_REQUEST", "DRONE_TARGET_BRANCH"),
    "Jenkins": ("CHANGE_ID", "CHANGE_TARGET"),
    "Travis CI": ("TRAVIS_PULL_REQUEST", "TRAVIS_BRANCH"),
}
_IN_CI = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TF_BUILD", "TEAMCITY_VERSION")


def is_in_ci(env: Mapping[str, str]) -> bool:
    return any(_is_set(env, name) for name in _IN_CI)


def is_proposed_change(env: Mapping[str, str]) -> bool:
    if env.get("CI_PIPELINE_SOURCE") == "merge_request_event":
        return True
    return any(_is_set(env, marker) for marker, _ in _PROPOSED_CHANGE.values())


def target_branch(env: Mapping[str, str]) -> str | None:
    for marker, target in _PROPOSED_CHANGE.values():
        if _is_set(env, marker) and env.get(target):
            return env[target].removeprefix("refs/heads/")
    return None


def _is_set(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() not in ("", "false")
