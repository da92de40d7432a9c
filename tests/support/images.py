"""Images, and the forms in which tools pass them."""

import base64
import io
import random

import numpy as np
from PIL import Image


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def picture(side=700, seed=0):
    """Of noise, which no format can shrink."""
    return Image.frombytes("RGB", (side, side), noise(side * side * 3, seed))


def file_of(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def b64(data):
    return base64.b64encode(data).decode()


def as_pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)))


IN_BASE64 = {
    "bare": lambda text: text,
    "data-url": lambda text: f"data:image/png;base64,{text}",
    "markdown": lambda text: f"Here it is: ![shot](data:image/png;base64,{text})",
    "mcp": lambda text: [{"type": "image", "mimeType": "image/png", "data": text}],
    "openai": lambda text: {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{text}"}},
    "anthropic": lambda text: {"type": "image", "source": {"type": "base64", "data": text}},
}
FORMS = {
    "bytes": lambda data: data,
    "view": lambda data: {"shot": memoryview(data)},
    "buffer": io.BytesIO,
    "mail": lambda data: base64.encodebytes(data).decode(),
    "url-safe": base64.urlsafe_b64encode,
    **{name: lambda data, wrap=wrap: wrap(b64(data)) for name, wrap in IN_BASE64.items()},
}
