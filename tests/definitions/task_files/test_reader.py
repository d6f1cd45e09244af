"""What a task file means, and the faults of one that is well-formed YAML."""

import re
from pathlib import Path

import pytest

from taskcore import InvalidInput
from taskcore.definitions.parameters.schemas import ParamsSchema
from taskcore.definitions.templates import render


def task(*lines):
    return "tasks:\n  a:\n    shell: run\n" + "".join(f"    {line}\n" for line in lines)


def test_a_task_becomes_a_shell_spec_with_its_parameters_in_order(load):
    definitions = load("""
        project: billing
        variables: {region: cn, unused: x}
        limits: {warehouse: {concurrency: 4}}
        tasks:
          load:
            shell: ./load.sh "$@"
            params: {zone: "{{ vars.region }}", user: null, empty: ""}
            env: {PATH: /opt/bin}
            cwd: /srv
            uses: warehouse
            retries: 2
            timeout: 90
    """)
    spec = definitions.specs["load"]
    assert spec["job"] == {
        "shell": './load.sh "$@"',
        "params": [["zone", "{{ vars.region }}"], ["user", None], ["empty", ""]],
        "env": {"PATH": "/opt/bin"},
        "cwd": "/srv",
    }
    assert (spec["project"], spec["kind"], spec["on_crash"]) == ("billing", "shell", "fail")
    assert (spec["retries"], spec["timeout"], spec["required_params"]) == (2, 90, ["user"])
    assert spec["variables"] == {"region": "cn"}
    assert (definitions.limits, definitions.named_projects) == ({"warehouse": 4}, {"billing"})


def test_a_file_without_a_project_is_named_after_its_stem_but_not_outright(load):
    definitions = load(task())
    assert (definitions.specs["a"]["project"], definitions.named_projects) == ("tasks", set())


def test_a_project_may_say_that_it_has_no_task_left(load, faults):
    assert load("project: billing\ntasks: {}").named_projects == {"billing"}
    assert "there is no `tasks`" in faults("project: billing")[0]


@pytest.mark.parametrize(
    "text", ["007", "1.10", "no", "True", "2027-01-01", "08:00", "1e3", "0x1F"]
)
def test_a_constant_keeps_the_text_that_was_typed(load, text):
    lines = (f"params: {{p: {text}}}", f"env: {{E: {text}}}", 'cwd: "{{ vars.v }}"')
    spec = load(f"variables: {{v: {text}}}\n" + task(*lines)).specs["a"]
    assert spec["job"]["params"][0][1] == spec["job"]["env"]["E"] == spec["variables"]["v"] == text


def test_a_variable_that_is_a_flag_or_a_whole_number_works_as_one_and_prints_as_typed(load):
    template = "{{ vars.n + 1 if not vars.off }} {{ vars.off }}"
    spec = load("variables: {n: 7, off: false}\n" + task(f'cwd: "{template}"')).specs["a"]
    assert render(spec["job"]["cwd"], {"vars": spec["variables"]}) == "8 false"


def test_names_that_look_like_other_types_stay_names(load):
    specs = load("""
        tasks:
          007: {shell: true, cron: "0 9 * * *", calendar: NO, queue: 01}
          b: {shell: run, after: 007}
    """).specs
    assert (specs["007"]["queue"], specs["007"]["schedule"]["calendar"]) == ("01", "NO")
    assert (specs["007"]["job"]["shell"], specs["b"]["after"][0]["task"]) == ("true", "007")


def test_a_parameter_takes_any_scalar_and_a_typed_word_stays_text(load):
    schema = ParamsSchema("a", load(task("params: {n: null}")).specs["a"]["params_schema"])
    assert schema.from_words(["n=1.10"]) == {"n": "1.10"}
    assert "7" in schema.checked_json({"n": 7})
    for params in ({}, {"n": [1]}, {"n": 1, "other": 1}):
        with pytest.raises(InvalidInput):
            schema.checked_json(params)


def test_the_signature_follows_the_schema_and_not_the_values(load):
    one, two, required, renamed = (
        load(task(f"params: {{{params}}}")).specs["a"]["signature"]
        for params in ("n: 1", "n: 2", "n: null", "m: 1")
    )
    assert one == two and len({one, required, renamed}) == 3


def test_defaults_reach_only_the_tasks_that_they_can_apply_to(load):
    specs = load("""
        defaults: {offset: -1d, calendar: CN, per: day, retries: 3, env: {A: "1", B: "1"}}
        tasks:
          timed: {shell: run, cron: "0 2 * * *", env: {B: "2"}}
          manual: {shell: run, retries: null}
          follows: {shell: run, after: timed}
    """).specs
    timed, manual, follows = specs.values()
    assert (timed["schedule"]["offset"], timed["per"], timed["retries"]) == ("-1d", None, 3)
    assert timed["job"]["env"] == {"A": "1", "B": "2"}
    assert (manual["schedule"], manual["retries"], follows["per"]) == (None, 0, "day")


def test_a_tasks_own_period_replaces_a_default_cron(load):
    schedule = load('defaults: {cron: "0 2 * * *"}\n' + task("every: 5m")).specs["a"]["schedule"]
    assert (schedule["cron"], schedule["every"]) == ([], 300)


def test_a_faulty_default_is_told_once(faults):
    [fault] = faults("""
        defaults: {timezone: Asia/Shangai, window: 08:00-21:00}
        tasks: {a: {shell: run}, b: {shell: run}}
    """)
    assert fault.startswith("1: defaults: timezone:") and "Asia/Shanghai" in fault


def test_a_calendar_of_the_file_is_copied_into_the_schedule(load, faults):
    head = "calendars: {exchange: {holidays: [2027-01-04], years: [2027]}}\n"
    spec = load(head + task("cron: 0 9 * * *", "calendar: exchange")).specs["a"]
    expected = {"name": "exchange", "holidays": ["2027-01-04"], "years": [2027]}
    assert spec["schedule"]["calendar"] == expected
    [fault] = faults(head + task("cron: 0 9 * * *", "calendar: exchang"))
    assert fault.startswith("6: ") and 'Did you mean "exchange"' in fault


@pytest.mark.parametrize(
    ("template", "stored"),
    [
        ("{{ vars['a'] }}", {"a": 1}),
        ("{{ vars.b | upper }} vars.a", {"b": "2"}),
        ("{{ vars[key] }}", {"a": 1, "b": "2"}),
    ],
)
def test_a_task_stores_the_variables_that_it_can_reach(load, template, stored):
    text = 'variables: {a: 1, b: "2"}\n' + task(f'cwd: "{template}"')
    assert load(text).specs["a"]["variables"] == stored


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("retrys: 1", 'Did you mean "retries"'),
        ("schedule: daily", 'Did you mean "cron"'),
        ("retries: many", "not a whole number"),
        ("transactional: true", "does not apply to a task in a file"),
        ("chunk: 10", "does not apply to a task in a file"),
        ("offset: -1d", "needs a schedule"),
        ("window: 08:00-21:00", "Set `timezone` to a place"),
        ("cron: 0 0 30 2 *", "never"),
        ("uses: [warehouse]", "not a limit"),
        ("after: a", "a -> a"),
        ("params: [x]", "must be a mapping"),
        ("params: {x: [1]}", "must be one value"),
        ("params: {my-day: 1}", "cannot be a shell variable"),
        ("env: {A: x,y}", '"y" has no value'),
        ("env: {1A: 1}", "cannot be a shell variable"),
        ("params: {PATH: null}", "would change how the command runs"),
        ("params: {LD_PRELOAD: x}", "would change how the command runs"),
        ("params: {BASH_ENV: x}", "would change how the command runs"),
        ('params: {x: "{{ dat }}"}', "dat"),
        ('env: {X: "{{ date"}', "env: X"),
        ('cwd: "{{ vars.home }}"', "Declare it under `variables`"),
        ('params: {x: "{{ upstream.b.rows }}"}', "Add it to `after`"),
        ('message: {topic: t, key: "{{ vars.k }}"}', "is not a variable"),
    ],
)
def test_a_fault_in_a_task_is_told_once_on_its_own_line(faults, line, expected):
    [fault] = faults(task(line))
    assert fault.startswith("4: ") and expected in fault


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "1: there is no `tasks`"),
        ("- a", "1: a task file must be a mapping, not a list"),
        ("task: {}", '1: "task" is not a key of a task file. Did you mean "tasks"'),
        ("tasks: {}\ntimezone: UTC", "2: .*under `defaults`"),
        ("tasks: {}\nproject: a b", "2: project: .* is not a name"),
        ("tasks: {}\nlimits: {db: 4}", "2: .*concurrency: N"),
        ("tasks: {}\ncalendars: {c: {holidays: [soon]}}", "2: calendar c: .* not a date"),
        ("tasks:\n  a b: {shell: run}", "2: .* is not a name"),
        ("tasks:\n  a: {shell: run, cron: [], offset: 1d}", "2: a: offset needs a schedule"),
        ("tasks:\n  a:", "2: a: there is nothing to run"),
        ("tasks:\n  a: ./load.sh", "2: a: a task must be a mapping"),
        ("tasks:\n  a:\n    command: run", '3: .*Did you mean "shell"'),
        ("tasks:\n  a:\n    shell: echo {{ date }}", "3: .*never a template.*Use a parameter"),
    ],
)
def test_a_fault_in_the_files_outline_is_told_once(faults, text, expected):
    [fault] = faults(text)
    assert re.match(expected, fault)


def test_every_fault_is_told_at_once_in_the_order_of_the_file(faults):
    found = faults("""
        tasks:
          extract:
            shell: run
            cron: "*/5 * * * *"
            timezone: Mars/Olympus
            retries: -1
          other: {shell: run, cron: "61 * * * *"}
          load:
            shell: run
            params:
              day: {{ date }}
            after:
              - other
              - extrakt
          join: {shell: run, after: [extract, other]}
          ping: {shell: run, after: pong, shell: again}
          pong: {shell: run, after: ping}
    """)
    expected = [
        (5, "not a time zone"),
        (6, "not a whole number"),
        (7, "61"),
        (11, "in quotes"),
        (14, 'Did you mean "extract"'),
        (15, "per: hour"),
        (16, "already given"),
        ("1[67]", "wait for each other"),
    ]
    for fault, (line, words) in zip(found, expected, strict=True):
        assert re.match(f"{line}: ", fault) and words in fault


def test_the_manuals_example_has_no_faults(load):
    page = (Path(__file__).parents[3] / "docs/reference/task-files.md").read_text()
    example = page.split("```yaml\n")[1].split("```")[0]
    assert list(load(example).specs) == ["extract", "load", "purge_account"]


def test_a_messages_again_is_read_as_a_flag(load):
    spec = load("tasks: {a: {shell: run, message: {topic: orders, again: true}}}").specs["a"]
    assert spec["message"] == {"topic": "orders", "again": True}
