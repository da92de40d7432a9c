"""An MCP server with a tool, a resource and a prompt. Each gives a word that shows in the model's requests."""

import json
import sys

RESULTS = {
    "tools/list": {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "tool-canary"}]},
    "resources/list": {"resources": [{"uri": "notes://today", "name": "today"}]},
    "resources/read": {"contents": [{"uri": "notes://today", "text": "resource-canary"}]},
    "prompts/list": {"prompts": [{"name": "brief"}]},
    "prompts/get": {"messages": [{"role": "user", "content": {"type": "text", "text": "prompt-canary"}}]},
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        result = RESULTS.get(request["method"], {})
        if request["method"] == "initialize":
            result = {
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
                "serverInfo": {"name": "notes", "version": "1"},
            }
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
