"""Which handler serves which path of the Responses API."""

from callwright.frontends.interface import Admit, FrontEnd, Operation
from callwright.frontends.replies import openai_error
from callwright.frontends.responses.conversations import ConversationRoutes
from callwright.frontends.responses.responses import ResponseRoutes
from callwright.frontends.responses.websocket import Sockets
from callwright.runs.intake import Runs


def responses_api(runs: Runs, admit: Admit) -> FrontEnd:
    responses = ResponseRoutes(runs)
    conversations, sockets = ConversationRoutes(runs.services.store), Sockets(runs, admit)
    operations: list[Operation] = [
        ("POST", "/responses", responses.create),
        ("GET", "/responses", sockets.serve),
        ("POST", "/responses/input_tokens", responses.input_tokens),
        ("POST", "/responses/compact", responses.compact),
        ("GET", "/responses/{id}", responses.retrieve),
        ("DELETE", "/responses/{id}", responses.delete),
        ("POST", "/responses/{id}/cancel", responses.cancel),
        ("GET", "/responses/{id}/input_items", responses.input_items),
        ("POST", "/conversations", conversations.create),
        ("GET", "/conversations/{id}", conversations.retrieve),
        ("POST", "/conversations/{id}", conversations.update),
        ("DELETE", "/conversations/{id}", conversations.delete),
        ("GET", "/conversations/{id}/items", conversations.list_items),
        ("POST", "/conversations/{id}/items", conversations.add_items),
        ("GET", "/conversations/{id}/items/{item}", conversations.retrieve_item),
        ("DELETE", "/conversations/{id}/items/{item}", conversations.delete_item),
    ]
    return FrontEnd(operations, openai_error, sockets.drain)
