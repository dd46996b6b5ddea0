"""Calls every operation of the generated client. Arguments: the daemon's URL and its token."""

import importlib
import io
import json
import sys
import zipfile

from revisor_client import AuthenticatedClient
from revisor_client import models as m
from revisor_client.types import File

client = AuthenticatedClient(sys.argv[1], token=sys.argv[2], raise_on_unexpected_status=True)
api = json.load(open("api.json"))
operations = [op for item in api["paths"].values() for op in item.values() if isinstance(op, dict)]
tags = {op["operationId"]: op["tags"][0].replace(" ", "_") for op in operations}
called = set()


def call(name, *path, status=200, **arguments):
    module = "import_" if name == "import" else name
    operation = importlib.import_module(f"revisor_client.api.{tags[name]}.{module}")
    reply = operation.sync_detailed(*path, client=client, **arguments)
    assert reply.status_code == status, (name, reply.content)
    called.add(name)
    return reply.parsed


def file(content):
    return File(io.BytesIO(content))


folder = io.BytesIO()
with zipfile.ZipFile(folder, "w") as archive:
    archive.writestr("range.csv", "a,b\nx,p\ny,q\nz,q\n")
cases = b"a,expected\nx,legal\n"

assert call("import", "kb", body=file(folder.getvalue())).variants == "3"
assert call("examples", "kb", body=file(b"a,b\nx,q\n"), if_match='"1"').version == 2
assert call("declare", "kb", body=file(b"[attributes.a]\nexact = true\n")).changed
assert call("gold", "kb", body=file(cases)).tp == 1
assert call("evaluate", "kb", body=file(cases)).tp == 1
assert call("compare", "kb", body=file(folder.getvalue())).total.spurious == 1
for number, verdict in [(1, "reject"), (2, "approve")]:
    assert call("examples", "kb", body=file(b"a,b\ny,p\n"), stage=True, status=202).held == number
    assert call("held", "kb").held[0].diff.gained == "1"
    assert call(verdict, "kb", number).held == 0
assert call("rollback", "kb", body=m.Rollback(version=4)).variants == "4"

choices = m.ChoicesQuery.from_dict({"choices": {"a": "y"}})
whole = {"a": "x", "b": "q"}
assert call("options", "kb", body=choices).count == "1"
assert call("explain", "kb", body=choices).fits
assert call("complete", "kb", body=choices).variant["b"] == "q"
assert len(call("variants", "kb", body=choices).variants) == 1
assert call("check", "kb", body=m.CheckQuery.from_dict({"variant": whole})).legal
origin = call("provenance", "kb", body=m.ChoicesQuery.from_dict({"choices": whole}))
assert origin.rows[0].brought_by.version == 2
assert b"exact" in call("schema", "kb").payload.read()
assert b"x" in call("order", "kb").payload.read()
assert call("inspect", body=file(folder.getvalue())).tables[0].name == "range"
assert b"revisor_backup" in call("backup").payload.read()
for name in "status attributes rules gold_standard versions log diff evaluation lint review".split():
    assert call(name, "kb") is not None, name
for name in ["pause", "resume", "force"]:
    assert call(name, "kb").name == "kb"
assert call("cancel", "kb", status=404).code == "not_found"
for name in "overview health readiness metrics openapi console verify".split():
    call(name)
assert call("add_value", "kb", body=m.NewValue(attribute="a", value="w", like="x")).gained == "2"
renamed = call("rename", "kb", body=m.Rename(attribute="a", value="w", to="v"))
assert call("revert", "kb", body=m.Rollback(version=renamed.version)).renamed[0].to == "w"
assert not call("apply", "kb", body=file(folder.getvalue())).changed
assert call("generalize", "kb", body=file(b"a,b\nz,p\n"), status=202).rows[0].explains == 1
assert call("constrain", "kb", body=file(b"c = 'a != x or b = q'")).lost == "1"
assert not call("amend", "kb", body=m.Amendment.from_dict({"set": {"c": {"formula": "a != x or b = q"}}})).changed
assert b"a != x" in call("constraints", "kb").payload.read()
assert call("explain", "kb", body=m.ChoicesQuery.from_dict({"choices": {"a": "x", "b": "p"}, "keep": ["a"]})).constraints[0].name == "c"
assert call("remove", "kb").variants == "0"

assert called == set(tags), set(tags) - called
print("every route works")
