import json
import re
import tomllib

import pytest
from fastapi.routing import iter_route_contexts
from ruamel.yaml import YAML

from taskcore.cli.main import taskcore
from taskcore.model import drain
from taskcore_master.web import PUBLIC_PREFIXES
from taskcore_master.web.app import routes
from tests.deploy.files import CHART, EVERY_OPTION, IMAGE, render, template
from tests.deploy.tools import Refused
from tests.harness.fleet import ROOT


@pytest.fixture(scope="module")
def everything():
    return render(f"--values={EVERY_OPTION}")


def pods(objects):
    return {
        name.partition("/taskcore-")[2]: each["spec"]["template"]
        for name, each in objects.items()
        if each["kind"] in ("Deployment", "Job")
    }


def container(objects, name):
    [only] = pods(objects)[name]["spec"]["containers"]
    return only


def test_the_chart_has_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert YAML().load(CHART / "Chart.yaml")["appVersion"] == version


def test_no_image_is_named_for_the_user():
    with pytest.raises(Refused, match="Set `image`"):
        template()


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ("master.replica=2", "'replica' not allowed"),
        ("runner.default.replicas=2", "'runner' not allowed"),
        ("runners.default.drain=30s", "'drain' not allowed"),
        ("runners.default.drainSeconds=30s", "/runners/default/drainSeconds"),
        ("runners.default.slots=0", "/runners/default/slots"),
        ("runners.default.queues=etl", "/runners/default/queues"),
        ("runners.default.queues={two words}", "/runners/default/queues/0"),
        ("runners.Big_Pool.replicas=1", "Big_Pool"),
        ("runners.default.resources.limit.cpu=1", "'limit' not allowed"),
        ("master.resources.limits.memory=512m", "/master/resources/limits/memory"),
        ("master.resources.limits.memory=900000K", "/master/resources/limits/memory"),
        ("image=registry.example.com:5000/taskcore", "/image"),
        ("env.TASKCORE_DATABASE_URL=postgresql://", "TASKCORE_DATABASE_URL"),
        ("podSecurityContext.runAsUser=0", "/podSecurityContext/runAsUser"),
        ("tls.database.key=ca.pem", "/tls/database"),
        ("tls.broker.secret=a,tls.broker.configMap=b", "/tls/broker"),
        ("ingress.enabled=true", "ingress needs a host"),
        ("ingress.host=https://example.com", "/ingress/host"),
        ("runners.default.autoscaling.enabled=true", "needs a prometheusUrl"),
        (
            "runnerDefaults.autoscaling.enabled=true,runnerDefaults.autoscaling.minReplicas=11",
            "above",
        ),
        ("networkPolicy.enabled=true,podMonitor.enabled=true", "metricsFrom"),
        ("networkPolicy.enabled=true,ingress.enabled=true,ingress.host=a.example", "consoleFrom"),
    ],
)
def test_a_mistake_in_the_values_is_refused(mistake, named):
    with pytest.raises(Refused, match=re.escape(named)):
        render(f"--set={mistake}")


def test_the_command_line_accepts_every_pods_arguments(everything):
    assert len(pods(everything)) == 7
    for pod in pods(everything).values():
        for each in [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]:
            command, *args = each["args"]
            taskcore.commands[command].make_context(command, args)


@pytest.mark.parametrize(("values", "host"), [({}, "0.0.0.0"), ({"ipFamily": "IPv6"}, "::")])
def test_pods_listen_on_the_clusters_family(values, host):
    objects = render(**values)
    for name in ("master", "scanner", "runner-default"):
        assert f"--host={host}" in container(objects, name)["args"]


def test_the_ingress_reaches_every_route_but_health_and_metrics(everything):
    [rule] = everything["Ingress/taskcore"]["spec"]["rules"]
    listed = {each["path"]: each["pathType"] for each in rule["http"]["paths"]}
    assert listed == {"/": "Exact"} | dict.fromkeys(PUBLIC_PREFIXES, "Prefix")

    def reaches(path):
        return path == "/" or "/" + path.split("/")[1] in listed.keys() - {"/"}

    paths = [route.path for route in iter_route_contexts(routes().routes)]
    assert "/api/v1/runs" in paths
    assert [path for path in paths if not reaches(path)] == []
    assert not any(map(reaches, ["/metrics", "/healthz", "/readyz"]))


def test_a_secret_reaches_only_the_pods_that_use_it(everything):
    def holders(secret):
        named = re.compile(rf'"(secretName|(secretRef|secretKeyRef)": {{[^}}]*"name)": "{secret}"')
        return {name for name, pod in pods(everything).items() if named.search(json.dumps(pod))}

    assert holders("owner") == {"migrate", "apply-default", "apply-warehouse"}
    assert holders("master") == {"master", "scanner"}
    assert holders("runner") == {"runner-default"}
    assert holders("warehouse-runner") == {"runner-warehouse"}
    assert holders("owner-certificate") == holders("owner")
    assert holders("oncall") == {"master"}
    assert holders("mail") == {"master", *holders("owner")}
    assert holders("warehouse-password") == holders("etl-keys")
    assert holders("etl-keys") == {"runner-warehouse", "apply-warehouse"}


def test_hooks_run_in_order_and_need_nothing_that_comes_after_them(everything):
    weights = {
        name: int(weight)
        for name, each in everything.items()
        if (weight := each["metadata"].get("annotations", {}).get("helm.sh/hook-weight"))
    }
    assert weights == {
        "NetworkPolicy/taskcore-hooks": -1,
        "ConfigMap/taskcore-apply-default": -1,
        "Job/taskcore-migrate": 0,
        "Job/taskcore-apply-default": 1,
        "Job/taskcore-apply-warehouse": 2,
    }


def mounted(pod, inside):
    """The source of each volume that the container mounts, by path."""
    volumes = {each["name"]: each for each in pod["spec"]["volumes"]}
    assert len(volumes) == len(pod["spec"]["volumes"])
    return {each["mountPath"]: volumes[each["name"]] for each in inside["volumeMounts"]}


@pytest.mark.parametrize("hook", ["migrate", "apply-warehouse"])
def test_the_owner_gets_every_certificate_that_its_url_may_name(everything, hook):
    owner = container(everything, hook)
    secrets = {
        path: volume["secret"]["secretName"]
        for path, volume in mounted(pods(everything)[hook], owner).items()
        if "secret" in volume
    }
    assert secrets == {
        "/etc/taskcore/tls/database": "database-ca",
        "/run/secrets/mail": "mail",
        "/run/secrets/owner-certificate": "owner-certificate",
        "/certificates": "certificates",
    }
    assert {"name": "PGSSLCERT", "value": "/certificates/tls.crt"} in owner["env"]


def test_a_pools_code_and_the_owners_login_are_never_in_one_container(everything):
    pod = pods(everything)["apply-warehouse"]
    [code], [owner] = pod["spec"]["initContainers"], pod["spec"]["containers"]
    assert code["args"][:3] == ["compile", "etl.tasks:app", "nightly.yaml"]
    assert "warehouse@" in code["image"]
    assert "owner" not in json.dumps([code, mounted(pod, code)])
    assert (owner["image"], owner.get("envFrom")) == (IMAGE, None)
    assert owner["args"] == ["apply", "/run/compiled/tasks.json", "--prune"]
    theirs = {each["name"] for each in code["volumeMounts"]}
    shared = [each for each in owner["volumeMounts"] if each["name"] in theirs]
    assert shared == [{"name": "compiled", "mountPath": "/run/compiled", "readOnly": True}]


def test_timers_are_stranded_only_when_the_values_say_so():
    pool = {"sources": ["tasks.py"], "apply": {"strandTimers": True}}
    assert container(render(runners={"a": pool}), "apply-a")["args"][2:] == ["--strand-timers"]


def test_a_pool_overrides_its_defaults_with_zero_and_false_too():
    pool = {"replicas": 0, "sources": ["tasks.py"], "apply": {"enabled": False}}
    objects = render(runners={"default": None, "reports": pool})
    assert pods(objects).keys() == {"migrate", "master", "scanner", "runner-reports"}
    assert objects["Deployment/taskcore-runner-reports"]["spec"]["replicas"] == 0
    assert "--queue=reports" in container(objects, "runner-reports")["args"]


def test_processes_follow_the_pods_cores_and_not_the_nodes():
    cores = {"a": ("100m", 1), "b": ("2500m", 3), "c": (4, 4), "d": (1.5, 2), "e": ("6", 6)}
    pools = {name: {"resources": {"limits": {"cpu": cpu}}} for name, (cpu, _) in cores.items()}
    objects = render(runners=pools | {"f": {"resources": {"requests": {"cpu": 2}}}})
    for name, (_, processes) in (cores | {"f": (None, 2)}).items():
        assert f"--processes={processes}" in container(objects, f"runner-{name}")["args"]


def test_a_pool_may_bound_the_memory_and_the_number_of_its_workers(everything):
    args = container(everything, "runner-warehouse")["args"]
    assert {"--max-memory=512Mi", "--isolated-processes=4"} <= set(args)


def test_only_a_pool_that_sets_its_slots_passes_them(everything):
    assert "--slots=16" in container(everything, "runner-warehouse")["args"]
    assert "--slots" not in str(container(everything, "runner-default")["args"])


def test_a_runner_is_given_longer_than_it_drains(everything):
    assert "--drain=600s" in container(everything, "runner-warehouse")["args"]
    assert pods(everything)["runner-warehouse"]["spec"]["terminationGracePeriodSeconds"] == 635


def test_by_default_a_runner_may_wait_for_work_that_is_unsafe_to_redo(everything):
    assert not any("--drain" in each for each in container(everything, "runner-default")["args"])
    allowed = pods(everything)["runner-default"]["spec"]["terminationGracePeriodSeconds"]
    assert allowed == drain.UNSAFE_SECONDS + 25


def test_a_stuck_runner_is_restarted_without_that_wait(everything):
    runner = container(everything, "runner-default")
    for probe in (runner["startupProbe"], runner["livenessProbe"]):
        assert probe["httpGet"]["path"] == "/healthz"
        assert probe["terminationGracePeriodSeconds"] <= 60


def test_keda_alone_sizes_a_pool_that_it_scales(everything):
    scaled = everything["ScaledObject/taskcore-runner-warehouse"]["spec"]
    assert "replicas" not in everything[f"Deployment/{scaled['scaleTargetRef']['name']}"]["spec"]
    assert scaled["triggers"][0]["metadata"]["threshold"] == "1000000"
    assert everything["Deployment/taskcore-runner-default"]["spec"]["replicas"] == 2


def test_changed_code_restarts_runners_and_a_changed_task_file_does_not():
    def runner(code, jobs):
        files = {"tasks.py": code, "jobs.yaml": jobs}
        return pods(render(runners={"default": {"files": files}}))["runner-default"]

    assert runner("1", "1") == runner("1", "2") != runner("2", "1")


def test_a_network_policy_with_no_peers_lets_nobody_in():
    objects = render(networkPolicy={"enabled": True})
    policies = [each["spec"] for each in objects.values() if each["kind"] == "NetworkPolicy"]
    assert [(each["policyTypes"], each.get("ingress")) for each in policies] == [
        (["Ingress"], None)
    ] * 2


def test_the_longest_names_fit_and_stay_apart():
    def names(release):
        objects = render(release=release, runners={"p" * 20: {"sources": ["tasks.py"]}})
        return {each["metadata"]["name"] for each in objects.values()}

    one, other = names("r" * 52 + "1"), names("r" * 52 + "2")
    assert max(map(len, one)) <= 54
    assert not one & other


def test_rules_and_dashboards_arrive_unchanged(everything):
    rules = YAML(typ="safe").load(CHART / "files/alerts.yaml")
    assert everything["PrometheusRule/taskcore"]["spec"] == rules
    assert everything["ConfigMap/taskcore-dashboards"]["data"] == {
        f"taskcore-{name}": (CHART / "files/dashboards" / name).read_text()
        for name in ("batches.json", "fleet.json")
    }
