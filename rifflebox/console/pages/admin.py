"""Tokens, the policy, and the API's reference."""

from fastapi import APIRouter, Response

from rifflebox.console.pages.base import Administering, Guarding, Reading

router = APIRouter()


@router.get("/tokens")
def tokens(visit: Administering) -> Response:
    if new := visit.caller.site.unseen_secrets.pop(visit.caller.session):
        return visit.page("secret", new=new)
    return visit.page("tokens", tokens=visit.caller.box.tokens(), now=visit.caller.site.service.clock())


@router.get("/policy")
def policy(visit: Guarding) -> Response:
    found = visit.caller.box.policy()
    return visit.page("policy", changed=found.to_toml(defaults=False), whole=found.to_toml())


@router.get("/reference")
def reference(visit: Reading) -> Response:
    return visit.page("reference", api=visit.request.app.openapi())
