"""Builds, releases and servers of a small platform team."""

from typing import Literal

from callwright.commands.evaluation.tasks import NOT_FOUND, action, one, table, task, tool

INSTRUCTIONS = "You are the ops bot in the platform team's chat. The user is @dana."
Env = Literal["staging", "production"]
SERVICES = {
    "checkout": {"team": "payments", "staging": "4.12.0", "production": "4.11.3"},
    "search": {"team": "discovery", "staging": "2.8.1", "production": "2.8.1"},
    "mailer": {"team": "growth", "staging": "1.19.4", "production": "1.18.0"},
}
BUILDS = table(
    "id service status commit version",
    (9127, "checkout", "failed", "e41b7c9", None),
    (9124, "search", "passed", "a90f3d2", "2.9.0"),
    (9121, "checkout", "passed", "77c0be1", "4.12.0"),
    (9118, "mailer", "passed", "5d2e8aa", "1.19.4"),
    (9113, "search", "passed", "c3b6f04", "2.8.1"),
)
AUTHORS = {"e41b7c9": "Yusuf Demir", "a90f3d2": "Hana Kovac", "77c0be1": "Liam Ferris"}
HOSTS = {
    "web-1": {"env": "production", "disk": "62%"},
    "web-2": {"env": "production", "disk": "91%"},
    "web-3": {"env": "production", "disk": "58%"},
    "worker-1": {"env": "production", "disk": "88%"},
    "worker-2": {"env": "production", "disk": "47%"},
    "db-1": {"env": "production", "disk": "73%"},
    "stg-web": {"env": "staging", "disk": "94%"},
    "stg-db": {"env": "staging", "disk": "35%"},
}
ONCALL = {"payments": "Greta Olsen", "discovery": "Ravi Menon", "growth": "Chloe Barnes"}
PROGRESS = [{"state": "running", "progress": 40}, {"state": "running", "progress": 85}]


def known(name, among, what):
    if name not in among:
        raise LookupError(f"404: {what} '{name}' not found")
    return name


@tool
def service_list():
    """Names of all services."""
    return list(SERVICES)


@tool
def service_get(service: str):
    """A service's owning team and the version running in each environment."""
    found = dict(SERVICES[known(service, SERVICES, "service")])
    return {"name": service, "team": found.pop("team"), "running": found}


@tool
def build_list(service: str):
    """Recent CI builds of a service, newest first."""
    known(service, SERVICES, "service")
    return {
        "builds": [
            {"id": b["id"], "status": b["status"]} for b in BUILDS if b["service"] == service
        ]
    }


@tool
def build_get(build_id: int):
    """A build's status, commit and the version it produced."""
    return one(BUILDS, id=build_id)


@tool
def build_log(build_id: int):
    """Last lines of a build's log."""
    if one(BUILDS, id=build_id)["status"] == "passed":
        return "[test] all passed\n[package] image pushed\nexit 0"
    return "[lint] ok\n[test] FAIL test_refund_rounding\n[test] 1 failed, 211 passed\nexit 1"


@action
def build_retry(build_id: int):
    """Run a build again."""
    one(BUILDS, id=build_id)
    return {"queued": True}


@tool
def commit_get(sha: str):
    """Author of a commit."""
    known(sha, [b["commit"] for b in BUILDS], "commit")
    return {"sha": sha, "author": {"name": AUTHORS.get(sha, "Hana Kovac")}}


@action
def deploy_create(service: str, version: str, env: Env):
    """Deploy a version of a service."""
    if version not in [b["version"] for b in BUILDS if b["service"] == service]:
        return {"error": f"no image {service}:{version}"}
    SERVICES[service][env] = version
    return {"ok": True, "deployed": f"{service}:{version}", "env": env}


@action
def deploy_rollback(service: str, env: Env):
    """Go back to the previously deployed version."""
    known(service, SERVICES, "service")
    return {"ok": True}


@tool
def host_list():
    """All hosts with their environment and disk usage."""
    return HOSTS


@action
def host_prune(host: str):
    """Free disk space on a host by deleting old images."""
    HOSTS[known(host, HOSTS, "host")]["disk"] = "51%"
    return f"{host}: pruned, disk now 51%"


@action
def backup_start(host: str):
    """Start a backup job on a host."""
    known(host, HOSTS, "host")
    return {"job_id": "job-6f2a", "state": "queued"}


@tool
def job_status(job_id: str):
    """State of a background job. Call again until it is done."""
    known(job_id, ["job-6f2a"], "job")
    return PROGRESS.pop(0) if PROGRESS else {"state": "done", "size_gb": 37.4}


@tool
def oncall_get(team: str):
    """Who is on call for a team."""
    return ONCALL[known(team, ONCALL, "team")]


@task("action", "roll back mailer in prod, it's sending duplicates")
def rollback():
    deploy_rollback("mailer", "production")


@task("chain", "Whose commit broke the latest checkout build?", says=["Yusuf"])
def culprit():
    build = build_get(build_list("checkout")["builds"][0]["id"])
    return commit_get(build["commit"])["author"]["name"]


@task("chain", "Promote whatever checkout version is on staging to production.")
def promote():
    deploy_create("checkout", service_get("checkout")["running"]["staging"], "production")


@task("filter", "Prune every production host that's above 80% disk.")
def prune_full():
    for name, host in host_list().items():
        if host["env"] == "production" and int(host["disk"][:-1]) > 80:
            host_prune(name)


@task("condition", "Did build 9124 pass? If so ship it to staging, if not retry it.")
def ship_if_green():
    build = build_get(9124)
    if build["status"] == "passed":
        deploy_create(build["service"], build["version"], "staging")
    else:
        build_retry(9124)


@task("polling", "Back up db-1 and tell me how big the backup is once it's finished.", says=[37.4])
def backup():
    job = backup_start("db-1")["job_id"]
    while (status := job_status(job))["state"] != "done":
        pass
    return status["size_gb"]


@task(
    "two-part",
    "Which test failed in build 9127, and who's on call for the payments team?",
    says=["refund_rounding", "Greta"],
)
def failure_and_oncall():
    return f"{build_log(9127)}\n{oncall_get('payments')}"


@task("unknown", "What version of the geocoder service is in production?", says=[NOT_FOUND])
def unknown_service():
    return "geocoder" in service_list() or "There is no such service."
