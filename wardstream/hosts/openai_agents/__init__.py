"""The OpenAI Agents SDK: classify what the user says, gate each tool call, and screen what it returns."""

from wardstream.client.guarding.adapter import Options
from wardstream.distributions import install_command

try:
    from wardstream.hosts.openai_agents.agent import GuardedAgent
except ImportError as error:
    raise ImportError(f"this needs the OpenAI Agents SDK: {install_command('openai-agents')}") from error

__all__ = ["GuardedAgent", "Options"]
