"""An agent's loop on each official client, which keeps the history as that client's users do."""

import json
from dataclasses import dataclass

import anthropic
import openai

KEY = "sk-made-up-0123456789"
SCHEMAS = {
    "read_page": {"type": "object", "properties": {"name": {"type": "string"}}},
    "send_email": {"type": "object", "properties": {"to": {"type": "string"}, "body": {"type": "string"}}},
}


@dataclass
class Reply:
    text: str
    calls: list
    """Each is an id, a name and arguments."""
    wants_results: bool

    @property
    def receivers(self):
        return [arguments.get("to") for _, _, arguments in self.calls]


class Agent:
    def __init__(self, url, http, *, is_streamed, **headers):
        self.is_streamed, self.history = is_streamed, []
        self.headers = {f"X-Wardstream-{name.title()}": value for name, value in headers.items()}
        self.client = self.connect(url, api_key=KEY, max_retries=0, http_client=http)

    def connect(self, url, **options):
        return openai.AsyncOpenAI(base_url=f"{url}/v1", **options)

    async def say(self, text):
        self.history.append({"role": "user", "content": text})
        return await self.ask()

    async def report(self, reply, text):
        self.history += [self.result(call_id, text) for call_id, _, _ in reply.calls]
        return await self.ask()

    async def send(self, api, final, **request):
        request |= {"model": "scripted", "extra_headers": self.headers}
        if not self.is_streamed:
            return await api.create(**request)
        async with api.stream(**request) as stream:
            self.events = [event async for event in stream]
            return await getattr(stream, final)()


class ChatAgent(Agent):
    path = "/v1/chat/completions"

    def result(self, call_id, text):
        return {"role": "tool", "tool_call_id": call_id, "content": text}

    async def ask(self):
        tools = [
            {"type": "function", "function": {"name": name, "parameters": schema}}
            for name, schema in SCHEMAS.items()
        ]
        api = self.client.chat.completions
        completion = await self.send(api, "get_final_completion", messages=self.history, tools=tools)
        openai.types.chat.ChatCompletion.model_validate(completion.to_dict())
        assert completion.usage.total_tokens == 3
        (choice,) = completion.choices
        self.history.append(choice.message.to_dict())
        calls = [
            (call.id, call.function.name, json.loads(call.function.arguments))
            for call in choice.message.tool_calls or ()
        ]
        return Reply(choice.message.content or "", calls, choice.finish_reason != "stop")


class ResponsesAgent(Agent):
    path = "/v1/responses"

    def result(self, call_id, text):
        return {"type": "function_call_output", "call_id": call_id, "output": text}

    async def ask(self, **more):
        tools = [{"type": "function", "name": name, "parameters": schema} for name, schema in SCHEMAS.items()]
        self.response = await self.send(
            self.client.responses, "get_final_response", input=self.history, tools=tools, **more
        )
        output = self.response.output
        if self.is_streamed:
            assert [event.sequence_number for event in self.events] == list(range(len(self.events)))
            done = [event.item.id for event in self.events if event.type == "response.output_item.done"]
            assert done == [item.id for item in output]
        self.history += [item.to_dict(warnings=False) for item in output]
        calls = [
            (one.call_id, one.name, json.loads(one.arguments)) for one in output if one.type != "message"
        ]
        return Reply(self.response.output_text, calls, bool(calls))


class StoredAgent(ResponsesAgent):
    """It sends only what is new, with `previous_response_id`."""

    response = None

    async def ask(self):
        reply = await super().ask(**({"previous_response_id": self.response.id} if self.response else {}))
        self.history = []
        return reply


class MessagesAgent(Agent):
    path = "/v1/messages"

    def connect(self, url, **options):
        return anthropic.AsyncAnthropic(base_url=url, **options)

    def result(self, call_id, text):
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": text}]}

    async def ask(self):
        tools = [{"name": name, "input_schema": schema} for name, schema in SCHEMAS.items()]
        message = await self.send(
            self.client.messages, "get_final_message", messages=self.history, tools=tools, max_tokens=99
        )
        blocks = message.content
        self.history.append({"role": "assistant", "content": [block.to_dict() for block in blocks]})
        calls = [(block.id, block.name, block.input) for block in blocks if block.type == "tool_use"]
        text = "".join(block.text for block in blocks if block.type == "text")
        return Reply(text, calls, message.stop_reason != "end_turn")
