"""The schema for editors agrees with the reader."""

from dataclasses import fields
from pathlib import Path

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from taskcore import InvalidInput
from taskcore.definitions.task_files.keys import OPTION_KEYS, json_schema
from taskcore.model.options import Options, read_options

SCHEMA = jsonschema_rs.validator_for(json_schema())


def test_every_option_but_those_of_python_tasks_is_a_key():
    others = {field.name for field in fields(Options)} ^ OPTION_KEYS.keys()
    of_batches = {"item_timeout", "chunk", "tolerate", "keep", "duplicates", "pause_on_failures"}
    assert others == {"transactional", "isolated", "retry_on", *of_batches}


@pytest.mark.parametrize("key", [key for key in OPTION_KEYS if key != "calendar"])
def test_the_schemas_choices_and_ranges_are_the_readers(key):
    def is_read(value):
        try:
            return bool(read_options({"every": 60, key: value}, batch=False))
        except InvalidInput:
            return False

    shape = OPTION_KEYS[key]["anyOf"][0]
    ends = [
        shape[end] + step for end in ("minimum", "maximum") if end in shape for step in (-1, 0, 1)
    ]
    for value in [*shape.get("enum", ()), *ends, {"no": "such"}]:
        assert SCHEMA.is_valid({"tasks": {"a": {key: value}}}) == is_read(value), value


def test_the_schema_takes_the_manuals_example_and_refuses_a_mistyped_key():
    page = (Path(__file__).parents[3] / "docs/reference/task-files.md").read_text()
    example = page.split("```yaml\n")[1].split("```")[0]
    assert SCHEMA.is_valid(YAML(typ="safe").load(example))
    assert not SCHEMA.is_valid(YAML(typ="safe").load(example.replace("offset:", "ofset:")))
