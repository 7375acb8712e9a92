"""People sign in at an OpenID Connect provider, whose keys the gateway finds by discovery."""

from contextlib import closing

import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import ForbiddenError, NoSuchTableError, UnauthorizedError

from support.admin import Admin
from support.engines.pyiceberg import PyIceberg
from support.flights import assert_same_rows
from support.gateway import run_gateway
from support.oidc import run_provider


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with run_provider(tmp_path_factory.mktemp("oidc")) as provider:
        yield provider


def test_a_person_reads_what_its_group_may_with_a_token_for_a_listed_application(provider, tmp_path, sample):
    with (
        run_gateway(tmp_path, None, provider.setting(["notebook", "dashboard"])) as gateway,
        closing(PyIceberg(gateway.settings())) as owner,
    ):
        for name in ["flights", "wages"]:
            owner.create_table_as(("default", name), sample)
        grant = {"principal": "group:corp:analysts", "privilege": "viewer", "on": ["main", "default", "flights"]}
        Admin(gateway.uri, gateway.admin).send("POST", "/grants", grant)

        def catalog(client):
            token = provider.id_token(client, "ann+analysts")
            return load_catalog("lake", type="rest", uri=gateway.uri, warehouse="demo/main", token=token)

        for client in ["notebook", "dashboard"]:
            assert_same_rows(catalog(client).load_table("default.flights").scan().to_arrow(), sample)
        with pytest.raises(ForbiddenError):
            catalog("notebook").load_table("default.flights").append(sample)
        with pytest.raises(NoSuchTableError):
            catalog("notebook").load_table("default.wages")
        with pytest.raises(UnauthorizedError):
            catalog("another-application")
