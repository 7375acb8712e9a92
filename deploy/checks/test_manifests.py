"""Renders the Compose file, the chart and the sidecar, and starts icefront from each one's config."""

import json
import re
import socket
import tempfile
import tomllib
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from gateway import DEPLOY, fetch, free_addresses, output, running

CHART = DEPLOY / "helm/icefront"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
[IMAGE_CONFIG] = map(Path, re.findall(r"^ENV ICEFRONT_CONFIG=(\S+)", DOCKERFILE, re.MULTILINE))
KUBERNETES = ["1.29", "1.37"]
# Values that reach the templates' optional parts.
OPTIONS = [
    "image.tag=7",
    "image.pullSecrets[0].name=registry",
    "maxUnavailable=25%",
    "service.annotations.a=b",
    "serviceAccountName=lake",
    "podAnnotations.a=b",
    "nodeSelector.a=b",
    "tolerations[0].operator=Exists",
]


def render(*settings: str) -> str:
    values = [f"--set={setting}" for setting in settings]
    return output("helm", "template", "lake", CHART, "--values", CHART / "ci/example-values.yaml", *values)


def only(manifests: str, *kinds: str, worker: bool = False) -> Any:
    of_kinds = [one for one in yaml.safe_load_all(manifests) if one and one["kind"] in kinds]
    [found] = [one for one in of_kinds if one["metadata"]["name"].endswith("-worker") == worker]
    return found


def pod_of(manifests: str, worker: bool = False) -> Any:
    return only(manifests, "Deployment", "Job", worker=worker)["spec"]["template"]


@contextmanager
def serving(
    config: str, variables: dict[str, str], secrets: str | None = None, command: list[str] | None = None
) -> Iterator[str]:
    """Runs the config with its addresses on loopback and a SQLite Index, and gives the operator address."""
    # Bound and never listening: a call to the upstream or STS is refused, and reaches no one else.
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"sqlite://{scratch}/index.db"
        if secrets:
            for key in re.findall(rf'"{re.escape(secrets)}/([^"]+)"', config):
                Path(scratch, key).write_text(index if key == "index-url" else "a-secret")
            config = config.replace(f'"{secrets}/', f'"{scratch}/')
        else:
            variables = variables | {"ICEFRONT__INDEX__URL": index}
        assert "issuers" not in tomllib.loads(config).get("auth", {}), "an issuer would be asked for its keys"
        file = Path(scratch, "icefront.toml")
        file.write_text(config)
        listen, operator = free_addresses(2)
        overrides = {"ICEFRONT__SERVER__LISTEN": listen, "ICEFRONT__SERVER__OPERATOR_LISTEN": operator}
        for name in ["UPSTREAM__URI", "UPSTREAM__TOKEN_URI", "STORAGE__STS__ENDPOINT"]:
            overrides[f"ICEFRONT__{name}"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with running([*(command or ["serve"])], variables | overrides | {"ICEFRONT_CONFIG": str(file)}, operator):
            yield operator


class Image(unittest.TestCase):
    def test_what_is_copied_exists_and_is_in_the_context(self) -> None:
        copied = {path for line in re.findall(r"^COPY (?!--)(.+) \S+$", DOCKERFILE, re.M) for path in line.split()}
        assert copied == set(re.findall(r"^!(.+)", (DEPLOY.parent / ".dockerignore").read_text(), re.M))
        assert [path for path in copied if not (DEPLOY.parent / path).exists()] == []

    def test_what_the_build_reads_is_copied(self) -> None:
        root = DEPLOY.parent
        cargo = tomllib.loads((root / "Cargo.toml").read_text())
        assert f"FROM rust:{cargo['workspace']['package']['rust-version']}-" in DOCKERFILE
        needed = [root / f"benches/{bench['name']}.rs" for bench in cargo["bench"]] + list(root.glob("build.rs"))
        needed += root.glob("crates/*/Cargo.toml")
        for source in [*root.glob("src/**/*.rs"), *root.glob("crates/**/*.rs")]:
            included = re.findall(r'include_(?:str|bytes)!\(\s*"([^"]+)"', source.read_text())
            needed += [(source.parent / path).resolve() for path in included]
        context = [root / path for path in re.findall(r"^!(.+)", (root / ".dockerignore").read_text(), re.M)]
        missing = [path for path in needed if not any(map(path.is_relative_to, context))]
        assert not missing, f"the Dockerfile does not copy {missing}"


class Compose(unittest.TestCase):
    def setUp(self) -> None:
        rendered = output("docker-compose", "--file", DEPLOY / "compose/compose.yaml", "config", "--format=json")
        self.services = json.loads(rendered)["services"]
        [mount] = [one for one in self.services["icefront"]["volumes"] if one["target"] == str(IMAGE_CONFIG)]
        self.config = Path(mount["source"]).read_text()

    def test_engines_reach_icefront_and_s3_on_loopback_at_the_addresses_used_inside(self) -> None:
        ports = [port for service in self.services.values() for port in service.get("ports", [])]
        assert all(port.get("host_ip") == "127.0.0.1" and int(port["published"]) == port["target"] for port in ports)
        config = tomllib.loads(self.config)
        inside = [config["server"]["listen"], config["upstream"]["warehouse_template"]["storage-profile"]["endpoint"]]
        assert {port["target"] for port in ports} == {int(address.rpartition(":")[2]) for address in inside}
        apart = [name for name, service in self.services.items() if service.get("network_mode") != "service:network"]
        assert apart == ["network"]

    def test_the_store_has_the_roles_and_keys_that_the_config_names(self) -> None:
        iam = json.loads((DEPLOY / "compose/iam.json").read_text())
        assert set(re.findall(r'"(arn:[^"]+)"', self.config)) == {role["roleArn"] for role in iam["roles"]}
        [keys] = iam["identities"][0]["credentials"]
        assert set(re.findall(r'access.key.id = "(.+)"', self.config)) == {keys["accessKey"]}
        assert set(re.findall(r'secret.access.key = "(.+)"', self.config)) == {keys["secretKey"]}

    def test_icefront_serves_with_its_config(self) -> None:
        with serving(self.config, self.services["icefront"].get("environment", {})) as operator:
            fetch(f"http://{operator}/healthz")

    def test_the_worker_runs_with_the_same_config(self) -> None:
        worker = self.services["worker"]
        assert self.services["icefront"]["volumes"][0] in worker["volumes"]
        with serving(self.config, {}, command=worker["command"]) as operator:
            assert "icefront_jobs_total" in fetch(f"http://{operator}/metrics")


class Kubernetes(unittest.TestCase):
    def test_manifests_fit_the_schemas(self) -> None:
        manifests = "\n---\n".join([render(), render(*OPTIONS), (DEPLOY / "sidecar.yaml").read_text()])
        count = sum(1 for one in yaml.safe_load_all(manifests) if one)
        for version in KUBERNETES:
            report = output("kubernetes-validate", "--strict", "-k", version, "-", stdin=manifests)
            # It only warns of a kind that it does not know.
            assert report.count(" passed for resource ") == count, report

    def test_the_chart_names_a_missing_or_wrong_value(self) -> None:
        for setting in ["image.repository=", "config=", "existingSecret=", "shutdownDelaySeconds=5s"]:
            with self.subTest(setting), self.assertRaisesRegex(AssertionError, f"{setting.split('=')[0]} (is|must)"):  # noqa: PT027
                render(setting)

    def test_the_chart_is_for_this_version(self) -> None:
        cargo = tomllib.loads((DEPLOY.parent / "Cargo.toml").read_text())
        chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
        assert chart["appVersion"] == cargo["workspace"]["package"]["version"]

    def test_only_a_changed_config_replaces_the_pods(self) -> None:
        assert pod_of(render()) == pod_of(render("replicas=5"))
        assert pod_of(render()) != pod_of(render("config=other"))

    def test_the_grace_period_follows_the_shutdown_delay(self) -> None:
        pod = pod_of(render("shutdownDelaySeconds=20"))["spec"]
        assert {"name": "ICEFRONT__SERVER__SHUTDOWN_DELAY", "value": "20s"} in pod["containers"][0]["env"]
        assert pod["terminationGracePeriodSeconds"] == 55

    def test_icefront_answers_the_probes_of_the_chart(self) -> None:
        self.probe(render(), ["startupProbe", "readinessProbe", "livenessProbe"])

    def test_a_worker_answers_the_probes_of_the_chart(self) -> None:
        self.probe(render(), ["startupProbe", "livenessProbe"], worker=True)

    def test_replicas_run_jobs_only_if_there_is_no_worker(self) -> None:
        no_jobs = {"name": "ICEFRONT__WORKER__THREADS", "value": "0"}
        assert no_jobs in pod_of(render())["spec"]["containers"][0]["env"]
        alone = render("worker.replicas=0")
        assert no_jobs not in pod_of(alone)["spec"]["containers"][0]["env"]
        assert "icefront-worker" not in alone

    def test_the_service_sends_no_request_to_a_worker(self) -> None:
        selector = only(render(), "Service")["spec"]["selector"].items()
        assert selector <= pod_of(render())["metadata"]["labels"].items()
        assert not selector <= pod_of(render(), worker=True)["metadata"]["labels"].items()

    def test_icefront_answers_the_probes_of_the_sidecar(self) -> None:
        self.probe((DEPLOY / "sidecar.yaml").read_text(), ["startupProbe", "livenessProbe"])

    def probe(self, manifests: str, probes: list[str], worker: bool = False) -> None:
        pod, config_map = pod_of(manifests, worker)["spec"], only(manifests, "ConfigMap")
        [container] = [one for one in pod.get("initContainers", []) + pod["containers"] if one["name"] == "icefront"]
        mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
        assert {"name": "config", "configMap": {"name": config_map["metadata"]["name"]}} in pod["volumes"]
        assert mounts["config"] == str(IMAGE_CONFIG.parent)
        config = config_map["data"][IMAGE_CONFIG.name]
        variables = {one["name"]: one["value"] for one in container.get("env", [])}
        listener = (
            variables.get("ICEFRONT__SERVER__OPERATOR_LISTEN") or tomllib.loads(config)["server"]["operator_listen"]
        )
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        with serving(config, variables, mounts["secrets"], container.get("args")) as operator:
            for name in probes:
                request = container[name]["httpGet"]
                assert listener == f"0.0.0.0:{ports[request['port']]}", f"{name} misses the operator listener"
                fetch(f"http://{operator}{request['path']}")
