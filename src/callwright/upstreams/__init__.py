"""Where model turns come from. The loop knows only `interface`.

One upstream talks to a server. The others each wrap one, and add one thing. From the loop down:
`Fallbacks`, `Queued`, `Stopping`, `Retrying`, `Forcing` or `Prompted`, `Recovering`, and
`Completions`.
"""
