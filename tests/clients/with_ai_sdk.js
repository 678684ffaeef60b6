import { createAnthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { options, order, orders, stock } from "./shop.js";

const noting = (result) => (input) => {
  orders.push(input);
  return result;
};
const exited = { stdout: "a.txt", stderr: "", outcome: { type: "exit", exitCode: 0 } };

const stockWith = (openai) =>
  tool({ inputSchema: z.object({ sku: z.string() }), execute: stock, providerOptions: { openai } });

const toolsets = {
  functions: () => ({
    stock: stockWith({}),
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
  programs: () => ({
    program: openai.tools.programmaticToolCalling(),
    stock: stockWith({ allowedCallers: ["programmatic"] }),
  }),
  search: () => ({ search: openai.tools.toolSearch(), stock: stockWith({ deferLoading: true }) }),
  mcp: () => ({ shop: openai.tools.mcp({ serverLabel: "shop", serverUrl: options.url }) }),
};

const baseURL = process.env.OPENAI_BASE_URL;
const providers = {
  responses: openai,
  chat: openai.chat,
  compatible: createOpenAICompatible({ name: "callwright", baseURL }),
  anthropic: createAnthropic({ baseURL }),
};

let error;
const request = {
  model: providers[options.provider ?? "responses"]("scripted"),
  prompt: options.prompt,
  tools: { ...toolsets.functions(), ...toolsets[options.tools ?? "functions"]() },
  stopWhen: stepCountIs(5),
  providerOptions: { openai: { store: options.store, contextManagement: options.compaction } },
  onError: (event) => (error ??= JSON.stringify(event.error)),
};
try {
  const answer = await (await (options.stream ? streamText : generateText)(request)).text;
  console.log(JSON.stringify({ answer, orders, error }));
} catch (thrown) {
  console.log(JSON.stringify({ error: error ?? thrown.message }));
}
