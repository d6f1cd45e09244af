"""The rules and the dashboards, without a server. tests/production runs them on a real one."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.harness.fleet import ROOT
from tests.harness.monitoring import DASHBOARDS, QUERIES, RULES, RULES_FILE, filled
from tests.harness.programs import program


def promtool(*words):
    done = subprocess.run([program("promtool"), *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_rule_fires_when_it_should():
    cases = Path(__file__).with_name("rules.yaml")
    assert {rule["alert"] for rule in RULES} == set(
        re.findall(r"Taskcore[A-Z]\w+", cases.read_text())
    )
    promtool("check", "rules", RULES_FILE)
    promtool("test", "rules", cases)


def test_every_rule_points_to_an_entry_that_names_it():
    _, *entries = (ROOT / "docs/troubleshooting.md").read_text().split("\n## ")
    by_link = {
        "docs/troubleshooting.md#" + entry.split("\n")[0].lower().replace(" ", "-"): entry
        for entry in entries
    }
    for rule in RULES:
        assert f"`{rule['alert']}`" in by_link[rule["annotations"]["runbook"]]


def test_every_query_parses_and_uses_only_documented_metrics(tmp_path):
    rules = [{"record": f"q{n}", "expr": filled(query)} for n, query in enumerate(QUERIES.values())]
    (tmp_path / "q.yaml").write_text(json.dumps({"groups": [{"name": "q", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "q.yaml")
    used = re.findall(r"taskcore_(\w+?)(?:_bucket)?\b", json.dumps([DASHBOARDS, RULES]))
    listed = re.findall(r"`(\w+)`", (ROOT / "docs/reference/monitoring.md").read_text())
    assert set(used) <= set(listed)


@pytest.mark.parametrize("name", ["batches", "fleet"])
def test_a_dashboard_keeps_to_grafanas_model(name):
    dashboard = DASHBOARDS[name]
    panels = dashboard["panels"]
    assert 8 <= len(dashboard["uid"]) <= 40 and "id" not in dashboard
    assert len({panel["id"] for panel in panels}) == len(panels)
    variables = {each["name"]: each["type"] for each in dashboard["templating"]["list"]}
    assert variables["datasource"] == "datasource"
    assert set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(dashboard))) == set(variables)
    cells = []
    for panel in panels:
        assert panel["datasource"] == {"type": "prometheus", "uid": "${datasource}"}
        assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"]) > 0
        x, y, w, h = map(panel["gridPos"].get, "xywh")
        cells += [(across, down) for across in range(x, x + w) for down in range(y, y + h)]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
