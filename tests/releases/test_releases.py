"""What each release stored still opens whole, and what it offered is still there.

Each folder here was written by freeze.py, and is never changed.
"""

import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from support.battles import vote
from support.experiments import arms_of
from support.providers import send_message
from support.release import interface_of
from support.server import HELLO, corral

RELEASES = sorted(found.parent for found in Path(__file__).parent.glob("*/arena.json"))
assert RELEASES
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
since_0_2 = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)


def frozen(release):
    return json.loads((release / "arena.json").read_text())


def move_endpoints(server, arena, endpoint):
    server.sql(
        f"UPDATE submissions SET spec = replace(spec, '{arena['endpoint']}', '{endpoint.url}')"
    )


def differences(then, now, path=""):
    """A later release may add fields, and nothing else."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then:
            yield from differences(then[name], now.get(name, ...), f"{path}.{name}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, (old, new) in enumerate(zip(then, now, strict=True)):
            yield from differences(old, new, f"{path}[{number}]")
    elif now != (pytest.approx(then, rel=1e-4, abs=1e-6) if isinstance(then, float) else then):
        yield f"{path} was {then!r}, and is {now!r}"


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(release, serve, request):
    """A server that has started on a copy of the release's data."""
    arena = frozen(release)
    server = serve(arena["settings"] | {"database.url": ""}, CORRAL_ADMIN_KEY=None)
    server.stop()
    shutil.rmtree(server.data)
    shutil.copytree(release / "data", server.data)
    if request.param == "postgresql":
        server.database_url = request.getfixturevalue("postgres").new_database()
        server.command += ["--set", f"database.url={server.database_url}"]
        corral("migrate", "--data", server.data, "--set", f"database.url={server.database_url}")
    server.key = arena["keys"]["admin"]
    server.start()
    return server


def contents(file):
    """Each table's columns and rows, but for the times at which the format was applied."""
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as database:
        tables = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
        return {
            name: (definition, Counter(database.execute(f"SELECT * FROM {name}")))
            for name, definition in tables.fetchall()
            if name != "migrations"
        } | {"format": database.execute("SELECT MAX(number) FROM migrations").fetchone()[0]}


@each_release
def test_its_database_is_backed_up_whole_before_it_is_migrated(release, upgraded):
    then = contents(release / "data" / "corral.db")
    is_migrated = int(upgraded.sql("SELECT MAX(number) FROM migrations")) > then["format"]
    backups = {file.name: contents(file) for file in upgraded.data.glob("backups/*")}
    assert backups == ({f"format-{then['format']}.db": then} if is_migrated else {})


@each_release
def test_its_conversations_read_back_whole_and_can_be_erased(release, upgraded):
    file = release / "data" / "corral.db"
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as database:
        stored = database.execute(
            "SELECT voter, conversation FROM battle_texts JOIN battles ON id = battle_id"
            " WHERE voter NOT IN (SELECT voter FROM excluded_voters) ORDER BY id"
        ).fetchall()

    def exported():
        return upgraded.get("/conversations")["conversations"]

    # Release 0.1.0 stored each one whole. Later ones store deltas, and froze what they showed.
    shown = frozen(release)["views"].get("/conversations")
    then = shown["conversations"] if shown else [json.loads(text) for _, text in stored]
    assert exported() == then
    erased = stored[0][0]
    upgraded.corral("voters", "erase", erased)
    kept = [one for one, (voter, _) in zip(then, stored, strict=True) if voter != erased]
    assert exported() == kept


@each_release
def test_its_submissions_keep_their_stages(release, upgraded):
    for submission in upgraded.get("/models/"):
        record = upgraded.get(f"/models/{submission}")
        log = "\n".join(line["entry"] for line in record["logs"][record["deployment_logs_after"] :])
        logged = re.findall(r"Stage (?!clean_up)(\w+) completed in (\S+)s\.", log)
        done = [one for one in record["stages"] if one["state"] == "done"]
        assert bool(record["stages"]) == (record["platform"] != "imported")
        assert [(one["name"], f"{one['seconds']:.2f}") for one in done] == logged


@each_release
def test_its_data_folder_opens_whole(release, upgraded, hub, endpoint):
    arena, server = frozen(release), upgraded
    for path, then in arena["views"].items():
        if "leaderboard_rows" in then:
            then.pop("timestamp", None)  # of the request
        assert list(differences(then, server.get(path), path)) == []

    reply = server.post("/v1/chat/completions", arena["greedy"], arena["keys"]["developer"])
    assert reply["choices"][0]["message"]["content"] == arena["greedy_reply"]
    assert not hub.downloads()
    assert vote(server, {"battle_id": arena["unvoted"]}, "a", arena["keys"]["app"]).is_success
    move_endpoints(server, arena, endpoint)
    endpoint.answer = lambda exchange: send_message(exchange, {"content": "One.\nTwo."})
    assert server.post("/models/keyed_v1/chat", HELLO)["model_output"] == "One."
    sent = endpoint.requests[-1].body
    assert (sent["max_tokens"], sent["temperature"], sent["frequency_penalty"]) == (64, 1, 0)
    assert endpoint.requests[-1].headers["Authorization"] == "Bearer frozen-endpoint-key"
    assert server.submit("ash", **endpoint.fields("ash")) == "ash_v2"


@since_0_2
def test_its_events_adapter_and_running_experiment_go_on(release, upgraded, hub, endpoint):
    arena = frozen(release)
    events = upgraded.get("/events")["events"][: len(arena["events"])]
    assert list(differences(arena["events"], events)) == []
    reply = upgraded.post("/v1/chat/completions", arena["adapter"])
    assert reply["choices"][0]["message"]["content"] == arena["adapter_reply"]
    assert not hub.downloads()

    upgraded.stop()
    move_endpoints(upgraded, arena, endpoint)
    upgraded.start()
    assert arms_of(upgraded, arena["arms"], key=arena["keys"]["app"]) == arena["arms"]
    assert set(arena["arms"].values()) == {"ash_v1", "keyed_v1"}


@each_release
def test_its_settings_file_is_taken(release):
    corral("settings", "--config", release / "corral.toml")


@each_release
def test_its_commands_settings_routes_and_fields_are_still_there(release, server):
    def by_subject(lines):
        return {
            subject: set(names.split()) for subject, names in (one.rsplit(":", 1) for one in lines)
        }

    now = by_subject(interface_of(server))
    then = by_subject((release / "interface.txt").read_text().splitlines())
    assert then.keys() <= now.keys()
    assert {one: names - now[one] for one, names in then.items() if names - now[one]} == {}
