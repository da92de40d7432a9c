from wardstream.client.http import HttpTransport
from wardstream.client.kafka import KafkaTransport


class Switched:
    """The real transport, behind a link that can be cut."""

    def __init__(self, deployment):
        kafka = deployment.kafka
        self._real = (
            KafkaTransport(kafka) if kafka else HttpTransport(deployment.url, deployment.token("agent"))
        )
        self.aclose, self.fault, self.failed = self._real.aclose, None, 0

    async def ask(self, *request):
        if self.fault:
            self.failed += 1
            raise self.fault
        return await self._real.ask(*request)

    async def health(self, seconds):
        if self.fault:
            raise self.fault
        return await self._real.health(seconds)
