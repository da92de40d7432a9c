"""Making verdicts bind. `call` is the step round one tool call, which `guard` and the hosts' adapters share."""
