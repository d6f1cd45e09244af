import shutil

import pytest

from tests.deploy.files import IMAGE
from tests.harness.fleet import ROOT
from tests.production.deploy.cluster import Cluster
from tests.production.deploy.image import Buildah


@pytest.fixture(scope="package")
def buildah(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    yield Buildah(folder)
    shutil.rmtree(folder)  # some gigabytes


@pytest.fixture(scope="package")
def image(buildah):
    dockerfile = (ROOT / "Dockerfile").read_text()
    buildah.add_base_of(dockerfile)
    return buildah.build(dockerfile, ROOT, IMAGE)


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        made.start()
        yield made
    finally:
        made.stop()
