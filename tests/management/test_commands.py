import argparse
import json

import pytest
from django.core.management import CommandError, get_commands, load_command_class

from orunbase.cli import OWN_PACKAGES
from tests.factories import UserFactory
from tests.management.helpers import at_organization
from tests.support.http import data
from tests.support.routes import everything_stored


def without_help(command, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            explained = {each.dest for each in action._choices_actions if each.help}
            for verb, below in action.choices.items():
                yield from [] if verb in explained else [f"{command} {verb}"]
                yield from without_help(f"{command} {verb}", below)
        elif not action.help:
            yield f"{command} {action.dest}"
    parser.format_help()  # which a stray % would break


@pytest.mark.one_database
def test_every_command_verb_and_argument_has_help():
    ours = {name: load_command_class(app, name) for name, app in get_commands().items() if app.startswith(OWN_PACKAGES)}
    assert {"audit", "member", "serve"} <= {name for name, command in ours.items() if command.help} == set(ours)
    assert [
        each for name, command in ours.items() for each in without_help(name, command.create_parser("", name))
    ] == []


def test_member_prints_what_the_routes_give(acme, orunbase):
    api, user = at_organization(acme), UserFactory()

    def member(*arguments):
        return json.loads(orunbase("member", *arguments, "--json"))

    added = member("add", "ACME", f" {user.email.upper()}", "--role", "Viewer")
    assert [added] == member("list", "acme") == data(api.get("/members"))["members"]
    assert member("set", "acme", user.email, "--role", "admin")["roles"][0]["role"] == "admin"
    assert orunbase("member", "list", "acme").split()[4:] == [user.email, user.id, "admin", "active"]
    assert member("remove", "acme", user.email)["status"] == "removed"

    assert "/join?code=" in orunbase("member", "invite", "acme", user.email)
    assert member("withdraw", "acme", user.email)["status"] == "revoked"
    assert member("invitations", "acme") == data(api.get("/invitations"))["invitations"]
    assert orunbase("member", "invitations", "acme").split()[4:7] == [user.email, "builder", "revoked"]


def test_a_mistake_is_named_and_changes_nothing(acme, orunbase):
    owner, before = acme.member("owner").email, everything_stored()
    for command, cause in {
        "member add acme nobody@example.com": "member invite",
        f"member add acme {owner}": "already a member",
        f"member invite acme {owner}": "already a member",
        "member invite acme nobody": "not an email",
        "member withdraw acme nobody@example.com": "no open invitation",
        "member set acme nobody@example.com --role admin": "not a member",
        f"member set acme {owner} --role admin": "last owner",
        f"member remove acme {owner}": "last owner",
        "member list nothing": "no organization",
        "org delete acme --confirm bakery": "must be acme",
    }.items():
        with pytest.raises(CommandError, match=cause):
            orunbase(*command.split())
    assert everything_stored() == before


def test_disabling_a_person_ends_their_logins_for_good(acme, orunbase):
    user = acme.member()
    api = acme.connect(acme.access_token(user))
    for verb, status in (("disable", "disabled"), ("enable", "active")):
        orunbase("user", verb, user.email)
        assert orunbase("member", "list", "acme").split()[-1] == status
        assert api.get("/v1/auth/profile").status_code == 401
