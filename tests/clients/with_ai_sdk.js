import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { options, order, orders, stock } from "./shop.js";

const noting = (result) => (input) => {
  orders.push(input);
  return result;
};
const exited = { stdout: "a.txt", stderr: "", outcome: { type: "exit", exitCode: 0 } };

const toolsets = {
  functions: () => ({
    stock: tool({ inputSchema: z.object({ sku: z.string() }), execute: stock }),
    order: tool({
      inputSchema: z.object({ sku: z.string(), units: z.int() }),
      strict: options.strict,
      execute: order,
    }),
  }),
  workspace: () => ({
    shell: openai.tools.shell({ execute: noting({ output: [exited] }) }),
    apply_patch: openai.tools.applyPatch({ execute: noting({ status: "completed" }) }),
    sql: openai.tools.customTool({ execute: noting("one row") }),
  }),
  mcp: () => ({ shop: openai.tools.mcp({ serverLabel: "shop", serverUrl: options.url }) }),
};

const result = await (options.stream ? streamText : generateText)({
  model: openai("scripted"),
  prompt: options.prompt,
  tools: { ...toolsets.functions(), ...toolsets[options.tools ?? "functions"]() },
  stopWhen: stepCountIs(5),
  providerOptions: { openai: { store: options.store } },
  onError: ({ error }) => {
    console.error(error);
    process.exitCode = 1;
  },
});

console.log(JSON.stringify({ answer: await result.text, orders }));
