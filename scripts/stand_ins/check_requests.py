"""Check recorded requests against GitHub's OpenAPI description. Run by scripts/check-github.

The method, path, parameters and body are checked. The fake's replies are not: they hold only the
fields that evaldrift reads.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from jsonschema import Draft4Validator

DESCRIPTION = Path(__file__).parent / "node_modules/@octokit/openapi/generated/api.github.com.json"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str] = field(default_factory=dict)
    body: str = ""
    content_type: str | None = "application/json"
    test: str | None = None


# If these passed, the passing of the real requests would mean nothing.
PLANTED = [
    Request("GET", "/repos/a/b/actions/artefacts"),
    Request("PUT", "/repos/a/b/issues/comments/1", body='{"body": "Hello"}'),
    Request("GET", "/repos/a/b/issues/None/comments"),
    Request("GET", "/repos/a/b/actions/artifacts", {"branch": "main"}),
    Request("GET", "/repos/a/b/actions/artifacts", {"per_page": "all"}),
    Request("POST", "/repos/a/b/git/refs"),
    Request("POST", "/repos/a/b/git/refs", body='{"ref": "refs/heads/state"}'),
    Request("POST", "/repos/a/b/git/trees", body='{"tree": [{"path": "a", "mode": "644"}]}'),
    Request("PATCH", "/repos/a/b/git/refs/heads/state", body='{"sha": "1", "forse": true}'),
]


class Description:
    def __init__(self, path: Path):
        self.document = json.loads(path.read_text("utf-8"))
        # A path such as /issues/comments must be tried before /issues/{issue_number}.
        templates = sorted(self.document["paths"], key=lambda template: template.count("{"))
        self.operations = [
            Operation(method.upper(), template, described, self)
            for template in templates
            for method, described in self.document["paths"][template].items()
        ]

    def operation_of(self, request: Request) -> "Operation | None":
        for operation in self.operations:
            if operation.method == request.method and operation.pattern.fullmatch(request.path):
                return operation
        return None

    def violations(self, request: Request) -> list[str]:
        if operation := self.operation_of(request):
            return list(operation.violations(request))
        return ["GitHub has no such operation"]

    def resolve(self, node: dict) -> dict:
        if "$ref" not in node:
            return node
        section, name = node["$ref"].removeprefix("#/components/").split("/")
        return self.resolve(self.document["components"][section][name])

    def json_schema(self, node: dict) -> dict:
        """Turn an OpenAPI 3.0 schema into a JSON Schema that also refuses undeclared fields."""
        schema = dict(self.resolve(node))
        if schema.get("nullable") and "type" in schema:
            schema["type"] = [schema["type"], "null"]
        if "items" in schema:
            schema["items"] = self.json_schema(schema["items"])
        if "properties" in schema:
            fields = schema["properties"].items()
            schema["properties"] = {name: self.json_schema(own) for name, own in fields}
            # GitHub ignores a field that it does not know, which would hide a misspelt one.
            schema.setdefault("additionalProperties", False)
        for keyword in schema.keys() & {"oneOf", "anyOf", "allOf"}:
            schema[keyword] = [self.json_schema(option) for option in schema[keyword]]
        return schema

    def mismatches(self, value: object, schema: dict, name: str) -> Iterator[str]:
        for error in Draft4Validator(self.json_schema(schema)).iter_errors(value):
            yield f"{name}{error.json_path.removeprefix('$')}: {error.message[:200]}"


class Operation:
    def __init__(self, method: str, template: str, described: dict, description: Description):
        self.method, self.template, self.description = method, template, description
        self.body = description.resolve(described.get("requestBody", {}))
        parameters = [description.resolve(own) for own in described.get("parameters", [])]
        self.in_path = {own["name"]: own for own in parameters if own["in"] == "path"}
        self.in_query = {own["name"]: own for own in parameters if own["in"] == "query"}
        self.pattern = re.compile(re.sub(r"\{(.+?)\}", self._group, template))

    def _group(self, placeholder: re.Match) -> str:
        if self.in_path[placeholder[1]].get("x-multi-segment"):
            return "(.+)"
        return "([^/]+)"

    def violations(self, request: Request) -> Iterator[str]:
        names = re.findall(r"\{(.+?)\}", self.template)
        values = map(unquote, self.pattern.fullmatch(request.path).groups())
        yield from self._check_parameters(dict(zip(names, values, strict=True)), self.in_path)
        yield from self._check_parameters(request.query, self.in_query)
        yield from self._check_body(request)

    def _check_parameters(self, given: dict[str, str], declared: dict) -> Iterator[str]:
        for name, parameter in declared.items():
            if parameter.get("required") and name not in given:
                yield f"the parameter {name} is missing"
        for name, text in given.items():
            if name not in declared:
                yield f"there is no parameter {name}"
                continue
            schema = self.description.resolve(declared[name]["schema"])
            value = text
            if schema.get("type") != "string" and re.fullmatch(r"0|[1-9]\d*|true|false", text):
                value = json.loads(text)
            yield from self.description.mismatches(value, schema, name)

    def _check_body(self, request: Request) -> Iterator[str]:
        if not request.body:
            if self.body.get("required"):
                yield "the body is missing"
        elif content := self.body.get("content", {}).get(request.content_type):
            body = json.loads(request.body)
            yield from self.description.mismatches(body, content["schema"], "body")
        else:
            yield f"it takes no body of the type {request.content_type}"


def recorded(folder: Path) -> Iterator[Request]:
    for path in sorted(folder.glob("*.jsonl")):
        with path.open() as lines:
            yield from (Request(**json.loads(line)) for line in lines)


def check(folder: Path) -> None:
    description = Description(DESCRIPTION)
    for request in PLANTED:
        if not description.violations(request):
            sys.exit(f"A planted bad request passed: {request}")

    counts, graphql, problems = Counter(), 0, {}
    for request in recorded(folder):
        if (request.method, request.path) == ("POST", "/graphql"):
            graphql += 1
            continue
        for violation in description.violations(request):
            problems.setdefault(f"{request.method} {request.path}: {violation}", request.test)
        if operation := description.operation_of(request):
            counts[operation] += 1
    if problems:
        sys.exit("\n".join(f"{problem}\n  first in {test}" for problem, test in problems.items()))
    if not counts:
        sys.exit(f"{folder} holds no requests. Name it in EVALDRIFT_RECORD_REQUESTS for the tests.")
    print(
        f"{counts.total()} requests to {len(counts)} operations fit GitHub's description, and "
        f"{len(PLANTED)} planted ones do not. It does not cover the {graphql} to /graphql."
    )


if __name__ == "__main__":
    check(Path(sys.argv[1]))
