"""Apache Iceberg's REST Compatibility Kit: what passes against Apache's server passes through the gateway over it."""

import pytest

from support.apache import run_apache
from support.gateway import run_gateway
from support.kit import run_kit

# Each flag is at its more demanding value.
FLAGS = {
    "rck.requires-namespace-create": "true",
    "rck.supports-serverside-retry": "true",
    "rck.overrides-requested-location": "false",
    "rck.supports-names-with-dot": "true",
}


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("suite", "passes"), [("tables", 95), ("views", 50)], ids=["tables", "views"])
def test_what_passes_alone_passes_through_the_gateway(suite, passes, tmp_path_factory, monkeypatch, capsys):
    directory = tmp_path_factory.mktemp
    # The kit reuses its tables' locations, and a table that can still be undropped keeps its own.
    monkeypatch.setenv("ICEFRONT__RETENTION__UNDROP", "0s")

    with run_apache(directory("apache")) as apache:
        alone = run_kit(suite, FLAGS | {"uri": apache.uri, "warehouse": apache.warehouse}, directory("kit-alone"))

    with run_apache(directory("apache")) as apache, run_gateway(directory("gateway-kit"), apache) as gateway:
        client = {
            "uri": gateway.uri,
            "warehouse": "demo/main",
            "rest.auth.type": "oauth2",
            "oauth2-server-uri": f"{gateway.uri}/v1/oauth/tokens",
            "credential": f"{gateway.admin.client_id}:{gateway.admin.client_secret}",
        }
        through = run_kit(suite, FLAGS | client, directory("kit-through"))

    with capsys.disabled():
        print(f"\nKit, {suite}, Apache's server alone: {alone.summary()}")
        print(f"Kit, {suite}, through the gateway: {through.summary()}")

    assert len(alone.passed) >= passes
    assert not through.failed, "\n\n".join(f"{test}: {trace[:1500]}" for test, trace in through.failed.items())
    assert alone.passed - through.passed == set()
