"""Runs schemathesis against a service. FUZZ holds the options of a longer run."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "response_headers_conformance",
)
HOOKS = """import schemathesis
schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")
"""
BRIEFLY = "--phases fuzzing --max-examples 3"


def fuzz(service, folder, real):
    """`real` is {operations, as a regex: {parameter: value}}, so that requests go deep. Bodies get others too."""
    dictionaries, operations = [], []
    for regex, parameters in real.items():
        operations += ["[[operations]]", f"include-name-regex = '{regex}'", "[operations.parameters]"]
        for parameter, value in parameters.items():
            if parameter.startswith("path."):
                operations.append(f"'{parameter}' = {value!r}")
                continue
            name = f"d{len(dictionaries)}"
            dictionaries.append(f"dictionaries.{name}.values = [{value!r}]")
            operations.append(f"'{parameter}' = {{dictionary = '{name}', probability = 0.9}}")
    (folder / "hooks.py").write_text(HOOKS)
    (folder / "schemathesis.toml").write_text("\n".join(["hooks = 'hooks.py'", *dictionaries, *operations]))
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{service.base_url.join('/openapi.json')}"),
        *("--header", f"Authorization: {service.headers['Authorization']}", "--header", "Tus-Resumable: 1.0.0"),
        *("--checks", ",".join(CHECKS), "--seed=0", "--request-timeout=120", "--suppress-health-check=all"),
        *shlex.split(os.environ.get("FUZZ", BRIEFLY)),
    ]
    return subprocess.run(command, cwd=folder).returncode
