"""Checks requests and replies against GitHub's published GraphQL schema and OpenAPI description."""

import json
import re

import graphql
from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

# GitHub lets `state` be selected on Issue and on PullRequest side by side, which the specification forbids.
RULES = [rule for rule in graphql.specified_rules if rule is not graphql.OverlappingFieldsCanBeMergedRule]
# The description allows a label's description to be null everywhere but in a pull request.
KNOWN_NULL = re.compile(r"labels\[\d+\]\.description: None")


def _json_schema(node):
    """OpenAPI 3.0 writes `nullable: true` where JSON Schema has a null type."""
    if isinstance(node, list):
        return [_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    converted = {key: _json_schema(value) for key, value in node.items()}
    return {"anyOf": [{"type": "null"}, converted]} if node.get("nullable") is True else converted


class Published:
    def __init__(self, modules):
        source = (modules / "@octokit/graphql-schema/schema.graphql").read_text()
        self.schema = graphql.build_schema(source, assume_valid=True, no_location=True)
        description = json.loads((modules / "@octokit/openapi/generated/api.github.com.json").read_bytes())
        self.paths, self.parameters = description["paths"], description["components"]["parameters"]
        self.components = {"schemas": _json_schema(description["components"]["schemas"])}
        self.templates = sorted(self.paths, key=lambda template: (template.count("{"), -len(template)))

    def problems(self, request, response):
        if request.path.startswith(("/_blob/", "/user-attachments/")):  # Downloads are no part of the API.
            return []
        found = self._graphql(request.json) if request.path == "/graphql" else self._rest(request, response)
        return [f"{request.method} {request.path}: {problem}" for problem in found]

    def _graphql(self, body):
        document = graphql.parse(body["query"])
        errors = graphql.validate(self.schema, document, RULES)
        if not errors:
            definitions = graphql.get_operation_ast(document, body.get("operationName")).variable_definitions
            values = graphql.get_variable_values(self.schema, definitions or (), body.get("variables") or {})
            errors = values if isinstance(values, list) else []
        return map(str, errors)

    def _operation(self, method, path):
        for ref in ("[^/]+", ".+"):  # A ref may hold slashes, but a route that needs none comes first.
            for template in self.templates:
                pattern = re.sub(r"\{\w+\}", "[^/]+", template.replace("{ref}", ref))
                if method in self.paths[template] and re.fullmatch(pattern, path):
                    return self.paths[template][method]
        return None

    def _rest(self, request, response):
        operation = self._operation(request.method.lower(), request.path)
        if operation is None:
            yield "GitHub has no such operation"
            return
        yield from self._query(operation, request.query)
        if request.body:
            yield from self._body("request", operation.get("requestBody", {}), request.payload)
        elif operation.get("requestBody", {}).get("required"):
            yield "the request needs a body"
        if response.status < 300:  # Few operations list all the ways they can fail.
            if str(response.status) not in operation["responses"]:
                yield f"GitHub never answers {response.status}"
            elif response.body:
                yield from self._body("reply", operation["responses"][str(response.status)], json.loads(response.body))

    def _query(self, operation, query):
        """GitHub ignores a parameter it does not know, so a misspelt filter would go unnoticed."""
        listed = [
            self.parameters[p["$ref"].split("/")[-1]] if "$ref" in p else p for p in operation.get("parameters", [])
        ]
        known = {parameter["name"]: parameter["schema"] for parameter in listed if parameter["in"] == "query"}
        for name, value in query.items():
            if name not in known and name != "after":  # The cursor in `next` links is not described.
                yield f"unknown parameter {name}"
            elif value not in known.get(name, {}).get("enum", [value]):
                yield f"{name} cannot be {value}"

    def _body(self, side, described, data):
        if "content" not in described:
            yield f"the {side} should have no body"
            return
        schema = _json_schema(described["content"]["application/json"]["schema"]) | {"components": self.components}
        for error in Draft7Validator(schema).iter_errors(data):
            best = best_match([error])
            problem = f"{side} {best.json_path}: {best.message[-200:]}"
            if not KNOWN_NULL.search(problem):
                yield problem
