// An MCP server on the TypeScript SDK, whose tools return values as that SDK's examples do.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "values", version: "1" });
const blocks = (...values) => ({ content: values.map((one) => ({ type: "text", text: JSON.stringify(one) })) });
const row = { sku: "007", units: 2 };

for (const [name, value] of Object.entries({ nothing: null, no: false, count: 42, price: 20.0, code: "007" })) {
  server.registerTool(name, {}, () => blocks(value));
}
server.registerTool("rows", {}, () => blocks(row, row));
server.registerTool("row", { outputSchema: { sku: z.string(), units: z.number() } }, () => ({
  ...blocks(row),
  structuredContent: row,
}));
server.registerTool("broken", {}, () => {
  throw new Error("down");
});
await server.connect(new StdioServerTransport());
