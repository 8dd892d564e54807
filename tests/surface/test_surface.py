"""What is public stays for good, so each flag, route, field and exported name is listed in a file.

Add a line to make something public. Never remove or change one that has been released.
"""

import importlib
import inspect
import json
import re
import subprocess
from pathlib import Path

from service import Service

HERE = Path(__file__).parent
MODULES = ["", ".adk", ".langchain", ".langgraph", ".openai_agents", ".pydantic_ai", ".strands"]
CONSTRUCTED = (".StatusGate", ".GateMiddleware", ".GatePlugin")


def assert_listed(name, found):
    listed, found = set((HERE / name).read_text().splitlines()), set(found)
    assert sorted(listed - found) == [], f"gone, though {name} promises it"
    assert sorted(found - listed) == [], f"newly public: make it private, or add it to {name}"


def flags(binary):
    def offered(*command):
        text = subprocess.check_output([binary, *command, "-h"], text=True)
        return re.findall(r"^  (?:    |-\w, )?(--[\w-]+|[a-z]+)", text, re.MULTILINE)

    for command in offered():
        if command.isalpha() and command != "help":
            yield command
            own = (flag for flag in offered(command) if flag.startswith("--") and flag != "--help")
            yield from (f"{command} {flag}" for flag in own)


def fields(schema, document):
    """Each field's dotted path."""
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        yield from fields(
            document["components"]["schemas"][schema["$ref"].split("/")[-1]], document
        )
    for name, inner in schema.get("properties", {}).items():
        yield name
        yield from (f"{name}.{path}" for path in fields(inner, document))
    for inner in [schema.get("items"), *schema.get("anyOf", []), *schema.get("oneOf", [])]:
        yield from fields(inner, document)


def routes(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            yield from (f"{route} takes {one['name']}" for one in operation.get("parameters", []))
            bodies = {"takes": operation.get("requestBody"), "gives": operation["responses"]["200"]}
            for verb, body in bodies.items():
                schema = (body or {}).get("content", {}).get("application/json", {}).get("schema")
                yield from (f"{route} {verb} {name}" for name in fields(schema, document))


def names(name, thing):
    yield name
    if inspect.isfunction(thing) or name.endswith(CONSTRUCTED):
        parameters = (one for one in inspect.signature(thing).parameters if one != "self")
        yield from (f"{name}({one})" for one in parameters)
    if inspect.isclass(thing):
        members = dict.fromkeys(inspect.get_annotations(thing)) | dict(vars(thing))
        for member, value in members.items():
            # What overrides a framework's method is that framework's to keep.
            if not member.startswith("_") and not hasattr(thing.__base__, member):
                yield from names(f"{name}.{member}", value)


def python_names():
    for module in (importlib.import_module(f"forestall{suffix}") for suffix in MODULES):
        for name in module.__all__:
            yield from names(f"{module.__name__}.{name}", getattr(module, name))


def node_names(root):
    for entry in json.loads((root / "package.json").read_text())["exports"]:
        module = f"forestall{entry.removeprefix('.')}"
        script = f"console.log(...Object.keys(await import('{module}')))"
        command = ["node", "--input-type=module", "--eval", script]
        exported = subprocess.check_output(command, cwd=root, text=True)
        yield from (f"{module} {name}" for name in exported.split())


def test_the_command_line(binary):
    assert_listed("commands.txt", flags(binary))


def test_the_service(binary, root):
    with Service(binary, str(root / "examples/airline/gates.yaml")) as service:
        assert_listed("routes.txt", routes(service.request("GET", "/openapi.json").json))


def test_the_python_package():
    assert_listed("python.txt", python_names())


def test_the_npm_package(root):
    assert_listed("node.txt", node_names(root))
