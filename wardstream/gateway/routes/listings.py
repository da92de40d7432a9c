"""The tables and the pending prompts, a page at a time."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from wardstream.gateway.exchange import Service, documented
from wardstream.gateway.tokens import Role
from wardstream.streams.listings.paging import Page
from wardstream.streams.listings.rows import Listings, Wanted
from wardstream.topics.agents import Agents
from wardstream.topics.limits import MOST_PAGE_ROWS, PAGE_APPROVALS, PAGE_ROWS

Limit = Annotated[int, Query(ge=1, le=MOST_PAGE_ROWS, description="The most rows on the page.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Find = Annotated[str, Query(description="Only rows whose id or agent holds this, in any case.")]


def listing_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["operations"])
    listings = Listings(service.pipeline)

    def agent_of(request: Request, agent_id: str | None, *more_roles: Role) -> Agents | None:
        return service.authorise(request, "approver", *more_roles).agents_within(agent_id)

    @router.get("/v1/contacts", **documented())
    async def contacts(
        request: Request,
        agent_id: str | None = None,
        find: Find = "",
        limit: Limit = PAGE_ROWS,
        cursor: Cursor = None,
    ) -> Response:
        """A page of the senders seen, and how each stands. Role: approver or auditor."""
        wanted = Wanted(agent_of(request, agent_id, "auditor"), find, limit, cursor)
        return _respond("contacts", await listings.contacts(wanted))

    @router.get("/v1/sessions", **documented())
    async def sessions(
        request: Request,
        agent_id: str | None = None,
        find: Find = "",
        limit: Limit = PAGE_ROWS,
        cursor: Cursor = None,
        marked: Annotated[bool, Query(description="Only sessions that have a mark.")] = False,
        order: Annotated[
            Literal["id", "recent"], Query(description="`recent` is marked ones first, then the newest.")
        ] = "id",
    ) -> Response:
        """A page of the sessions, with their marks. Role: approver or auditor."""
        wanted = Wanted(agent_of(request, agent_id, "auditor"), find, limit, cursor)
        page = await listings.sessions(wanted, only_marked=marked, recent_first=order == "recent")
        return _respond("sessions", page)

    @router.get("/v1/allowlist", **documented())
    async def allowlist(
        request: Request,
        agent_id: str | None = None,
        find: Find = "",
        limit: Limit = PAGE_ROWS,
        cursor: Cursor = None,
    ) -> Response:
        """A page of the static and then the learned rules. Role: approver or auditor."""
        wanted = Wanted(agent_of(request, agent_id, "auditor"), find, limit, cursor)
        return _respond("allowlist", await listings.allowlist(wanted))

    @router.get("/v1/receivers", **documented())
    async def receivers(
        request: Request,
        agent_id: str | None = None,
        find: Annotated[str, Query(description="Only rows whose id, address or agent holds this.")] = "",
        limit: Limit = PAGE_ROWS,
        cursor: Cursor = None,
    ) -> Response:
        """A page of the trusted receivers, the newest first. Role: approver or auditor."""
        wanted = Wanted(agent_of(request, agent_id, "auditor"), find, limit, cursor)
        return _respond("receivers", await listings.receivers(wanted))

    @router.get("/v1/offers", **documented())
    async def offers(
        request: Request,
        agent_id: str | None = None,
        find: Find = "",
        limit: Limit = PAGE_APPROVALS,
        cursor: Cursor = None,
    ) -> Response:
        """A page of the receivers that hosts have asked their users about, to trust afterwards. Role: approver."""
        return _respond(
            "offers", await listings.offers(Wanted(agent_of(request, agent_id), find, limit, cursor))
        )

    @router.get("/v1/tools", name="list_tools", **documented())
    async def tools(
        request: Request,
        agent_id: str | None = None,
        find: Find = "",
        limit: Limit = PAGE_ROWS,
        cursor: Cursor = None,
        built_in: Annotated[
            bool, Query(description="Also the built-in ones that nobody registered.")
        ] = False,
    ) -> Response:
        """A page of the registered tools and then the written profiles. Role: approver or auditor."""
        wanted = Wanted(agent_of(request, agent_id, "auditor"), find, limit, cursor)
        return _respond("tools", await listings.tools(wanted, with_built_in=built_in))

    @router.get("/v1/approvals", **documented())
    async def approvals(
        request: Request,
        agent_id: str | None = None,
        find: Find = "",
        limit: Limit = PAGE_APPROVALS,
        cursor: Cursor = None,
    ) -> Response:
        """A page of the pending prompts, each with its call, why it was held and what has changed. Role: approver."""
        return _respond(
            "approvals", await listings.approvals(Wanted(agent_of(request, agent_id), find, limit, cursor))
        )

    return router


def _respond(name: str, page: Page) -> Response:
    return Response(page.as_json(name), media_type="application/json")
