"""The HTTP server under the gateway and a worker's monitor, with the limits that uvicorn lacks."""
