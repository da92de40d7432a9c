"""The detector under load: a text that starts with `hostile` is an injection."""


class ByFirstWord:
    def score(self, texts, *, from_tool):
        return [0.99 if text.startswith("hostile") else 0.0 for text in texts]
