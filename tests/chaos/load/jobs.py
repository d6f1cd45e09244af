"""The load's shell jobs and stored procedures, as a task file."""

import json
from contextlib import closing
from urllib.parse import urlsplit

from tests.chaos.evidence.history import LATER_SECONDS
from tests.harness.sshd import Sshd

_JOB = """
echo "$TASKCORE_RUN_ID began" >> "$RECORD"
for line in 1 2 3 4 5; do echo "line $line"; sleep 0.3; done
echo "$TASKCORE_RUN_ID ended" >> "$RECORD"
"""
# Its first two launches ask for a later one. Then every other run skips itself.
_SENSOR_JOB = f"""{_JOB}
if [ "$(grep -c "^$TASKCORE_RUN_ID began" "$RECORD")" -lt 3 ]; then
    echo "::later {LATER_SECONDS}"; echo "$TASKCORE_RUN_ID later" >> "$RECORD"
elif [ $((TASKCORE_RUN_ID % 2)) = 0 ]; then
    echo ::skip; echo "$TASKCORE_RUN_ID skipped" >> "$RECORD"
fi
"""
_PART_JOB = _JOB + r'echo "::result \"$item\""'
# It ends only when it is stopped, and its child must go with it.
_ENDLESS_JOB = 'echo "$TASKCORE_RUN_ID began" >> "$RECORD"; sleep 600 & wait'


def write_jobs(cluster):
    sshd = cluster.enter_context(closing(Sshd(cluster.folder / "sshd")))
    remote = sshd.connection(url=cluster.link("runners", "sshd", sshd.url).url, wait="10m")
    url = cluster.link("runners", "warehouse", cluster.servers.database_url).url
    password, secret = urlsplit(url).password, cluster.folder / "password"
    secret.write_text(password)
    warehouse = {"url": url.replace(f":{password}@", "@"), "password": f"file:{secret}"}
    job = {"shell": _JOB, "env": {"RECORD": str(cluster.folder / "jobs.txt")}}
    endless = {"shell": _ENDLESS_JOB, "env": job["env"] | cluster.endless_mark}
    each = {"after": ["list_parts"], "for_each": "{{ upstream.list_parts }}"}
    post = {"database": "dw", "procedure": "witness.post", "params": {"p_run": "{{ run_id }}"}}
    sections = {
        "connections": {"remote": remote, "dw": warehouse | {"wait": "10m"}},
        "tasks": {
            "local_job": job,
            "ssh_job": job | {"host": "remote"},
            "sensor_job": job | {"host": "remote", "shell": _SENSOR_JOB},
            "endless_job": endless | {"host": "remote"},
            "part_job": job | each | {"shell": _PART_JOB},
            "post": post,
            "post_again": post | {"on_crash": "retry"},
        },
    }
    (cluster.folder / "jobs.yaml").write_text(json.dumps(sections))
