"""A list's first page, as rows."""

import json

from wardstream.streams.listings.rows import Listings, Wanted
from wardstream.topics.agents import Agents


async def list_rows(pipeline, name, agent_id):
    page = await getattr(Listings(pipeline), name)(Wanted(agent_id and Agents(agent_id)))
    return [*map(json.loads, page.rows)]


async def pending_approvals(pipeline, agent_id):
    return await list_rows(pipeline, "approvals", agent_id)
