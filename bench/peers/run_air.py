"""Asks air-agent, which is only a library, one question: run_air.py PROMPT [MCP_COMMAND...]"""

import asyncio
import sys

from air_agent import Agent, AgentConfig
from air_agent.config import MCPServerStdio


async def main(prompt, *server):
    servers = [MCPServerStdio(command=server[0], args=list(server[1:]))] if server else []
    async with Agent(AgentConfig(model="gpt-4o", max_iterations=100, mcp_servers=servers)) as agent:
        print((await agent.run(prompt)).content)


asyncio.run(main(*sys.argv[1:]))
