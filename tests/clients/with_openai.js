import OpenAI from "openai";
import { zodResponsesFunction } from "openai/helpers/zod";
import { ResponsesWS } from "openai/resources/responses/ws";
import { z } from "zod";
import { options, order, orders, stock } from "./shop.js";

const client = new OpenAI();
const tools = [
  zodResponsesFunction({ name: "stock", parameters: z.object({ sku: z.string() }) }),
  zodResponsesFunction({ name: "order", parameters: z.object({ sku: z.string(), units: z.int() }) }),
];
const socket = options.transport === "websocket" ? new ResponsesWS(client) : null;

const create = {
  json: (request) => client.responses.parse(request),
  sse: (request) => client.responses.stream(request).finalResponse(),
  websocket: (request) =>
    new Promise((resolve, reject) => {
      socket.once("response.completed", (event) => resolve(event.response)).once("error", reject);
      socket.send({ type: "response.create", store: false, ...request });
    }),
}[options.transport];

let response;
let input = options.prompt;
do {
  response = await create({ model: "scripted", tools, input, previous_response_id: response?.id });
  input = response.output
    .filter((item) => item.type === "function_call")
    .map((call) => ({
      type: "function_call_output",
      call_id: call.call_id,
      output: String({ stock, order }[call.name](JSON.parse(call.arguments))),
    }));
} while (input.length);

socket?.close();
console.log(JSON.stringify({ answer: response.output.at(-1).content[0].text, orders }));
