import re

import pytest

from tests.deploy.files import IMAGE
from tests.deploy.tools import output_of
from tests.harness.fleet import ROOT
from tests.production.deploy.sandbox import Sandbox, own_address

pytestmark = pytest.mark.timeout(900)


def run(image, scratch, *args):
    box = Sandbox(
        "image", image, scratch, address=own_address(), user=image.user, env={}, mounts=[]
    )
    return box.output_of(*image.entrypoint, *args)


def test_it_holds_every_file_of_the_packages(image):
    tracked = output_of("git", "ls-files", "libs", "services", cwd=ROOT).splitlines()
    wanted = {path.split("/", 2)[2] for path in tracked if path.count("/") > 2}
    assert {".py", ".sql", ".html", ".css", ".js"} <= {path[path.rfind(".") :] for path in wanted}
    [installed] = image.at("/opt/taskcore").glob("lib/*/site-packages")
    assert [path for path in wanted if not (installed / path).is_file()] == []


def test_it_runs_without_root_or_anywhere_to_write(image, tmp_path):
    assert image.user > 0
    assert "2030-01-02T03:00" in run(
        image, tmp_path, "next", "0 3 * * *", "--after=2030-01-01T12:00Z", "--json"
    )


def test_its_user_can_write_only_its_home_and_its_packages(buildah, image):
    folders = ("/var/lib/taskcore", "/opt/taskcore/lib", "/usr/bin", "/etc")
    writable = buildah.output_of(image, "find", *folders, "-maxdepth", "0", "-writable")
    assert writable.split() == ["/var/lib/taskcore", "/opt/taskcore/lib"]
    assert buildah.output_of(image, "id", "--user", "--name") == "taskcore\n"


def test_the_manuals_recipe_adds_a_users_tasks_and_packages(buildah, image, tmp_path):
    manual = (ROOT / "docs/deploy.md").read_text()
    [recipe] = re.findall(r"```dockerfile\n(.*?)```", manual, re.DOTALL)
    context = tmp_path / "context"
    context.mkdir()
    (context / "requirements.txt").write_text("humanize\n")
    code = "import humanize, taskcore\napp = taskcore.App()\n@app.task\ndef mine(ctx): ...\n"
    (context / "tasks.py").write_text(code)
    own = buildah.build(recipe.replace(recipe.split()[1], IMAGE), context, "own")
    assert run(own, tmp_path, "check", "tasks.py") == "No faults in mine.\n"
