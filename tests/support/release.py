"""What a release promises: its interface, and the views of what it stored."""

import json
import re

from support.server import corral


def help_pages(*command):
    page = corral(*command, "--help").stdout
    yield " ".join(("corral", *command)), page
    listed = page.partition("SUBCOMMANDS:")[2].partition("Examples:")[0]
    for name in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        yield from help_pages(*command, name)


def names_in(schema, document, within=()):
    """The dotted name of each field and parameter that an OpenAPI fragment describes."""
    if isinstance(schema, list):
        for item in schema:
            yield from names_in(item, document, within)
    elif isinstance(schema, dict):
        if "in" in schema:
            yield f"?{schema['name']}"
        if (reference := schema.get("$ref")) and reference not in within:
            *_, kind, name = reference.split("/")
            yield from names_in(document["components"][kind][name], document, (*within, reference))
        for key, value in schema.items():
            if key != "properties":
                yield from names_in(value, document, within)
                continue
            for name, field in value.items():
                yield name
                yield from (f"{name}.{inner}" for inner in names_in(field, document, within))


def interface_of(server):
    """One line for each command, flag, setting, route and field."""
    lines = set()
    for command, page in help_pages():
        flags = re.findall(r"^\s+(?:-\w,\s+)?(--[\w-]+)", page.partition("Examples:")[0], re.M)
        lines.add(" ".join([f"{command}:", *sorted(set(flags))]))
    for table, values in json.loads(corral("settings", "--json").stdout).items():
        lines.add(" ".join([f"[{table}]:", *values]))
    document = server.get("/openapi.json")
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            names = sorted(set(names_in(operation, document)))
            lines.add(" ".join([f"{method.upper()} {path}:", *names]))
    return lines


def stored_views(server):
    """The routes that, between them, show all that the database holds."""
    paths = ["/leaderboard", "/votes", "/voters", "/keys", "/champion", "/competitions"]
    paths += ["/competitions/cup/leaderboard", "/feedback/ash_v1", "/preferences"]
    paths += ["/conversations", "/behaviour_pairs", "/imports", "/promotions", "/webhooks"]
    paths += ["/latest_leaderboard?tag=language:es"]
    for one in server.get("/replays")["replays"]:
        paths += [f"/replays/{one['replay_id']}", f"/replays/{one['replay_id']}/conversations"]
    for one in server.get("/experiments")["experiments"]:
        if one["status"] == "stopped":  # a running one's figures change with the date
            paths.append(f"/experiments/{one['experiment_id']}")
    for submission in server.get("/models/"):
        paths += [f"/models/{submission}", f"/models/{submission}/flagged"]
    return paths
