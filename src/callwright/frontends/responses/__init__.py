"""OpenAI's Responses API, over HTTP and WebSocket, with its conversations."""
