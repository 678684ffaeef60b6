"""A client's loop against a model that is led to programs."""

from support.tools import output, tool, user

FIND = tool("find_people", name="string")
GREET = tool("greet", person_id="string")
PAINT = tool("paint", colour={"enum": ["red", "blue"]})
SEND = tool("send_card", person_id="string")


def js(code):
    return f"```js\n{code}\n```"


class Talk:
    def __init__(self, model, client):
        self.model, self.client, self.calls = model, client, []
        self.tools, self.items = [FIND, GREET, PAINT, SEND], []

    def __call__(self, request, *replies, **results):
        """Runs to the answer. A list of results gives one for each call."""
        self.model.replies(*replies)
        self.items.append(user(request))
        while True:
            answer = self.client.ask(self.items, tools=self.tools, store=False)
            self.items += answer.items
            if not answer.made:
                return answer
            self.calls += answer.calls
            for made in answer.made:
                result = results.get(made.name, "ok")
                self.items.append(
                    output(made, result.pop(0) if isinstance(result, list) else result)
                )

    def read_by_model(self, index=-1):
        """What the model was shown after the examples."""
        text = "\n".join(one["content"] for one in self.model.requests[index].messages)
        return text.rpartition("Those were examples.")[2]
