import OpenAI from "openai";
import { zodFunction } from "openai/helpers/zod";
import { z } from "zod";
import { options, order, orders, stock } from "./shop.js";

const sku = z.string();
const runner = new OpenAI().chat.completions.runTools({
  model: "scripted",
  stream: options.stream,
  messages: [{ role: "user", content: options.prompt }],
  tools: [
    zodFunction({ name: "stock", parameters: z.object({ sku }), function: stock }),
    zodFunction({ name: "order", parameters: z.object({ sku, units: z.int() }), function: order }),
  ],
});

console.log(JSON.stringify({ answer: await runner.finalContent(), orders }));
