"""Signing in hands the stages their repositories, and leaves the GitHub that they talk to as it was."""

import os

import pytest
from ghb_core.base import hosts
from ghb_core.config.loading import load_config
from ghb_notify_drain import account


@pytest.mark.parametrize(
    ("environment", "flags", "api"),
    [
        ({}, ["ann/app", "ann/site"], "https://api.github.com"),
        ({"GH_REPO": "git.example.invalid/ann/app"}, None, "https://git.example.invalid/api/v3"),
    ],
)
def test_the_bots_token_stays_with_its_host(tmp_path, monkeypatch, environment, flags, api):
    config = tmp_path / "config.yml"
    config.write_text("trusted: ann\nnotifications: {bot: robo}")
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "GHB_CONFIG": str(config), **environment})
    monkeypatch.setattr(account, "load_config", load_config.__wrapped__)
    asked = []
    monkeypatch.setattr(account, "_check_owner", lambda bot: asked.append(hosts.api_url()))

    account.sign_in(flags)

    assert asked == [api]
