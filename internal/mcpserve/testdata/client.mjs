// Usage: client.mjs NODE_PREFIX CALLS (URL TOKEN | COMMAND ARG...)
// Makes the calls with the official TypeScript client, and prints the results.
import { createRequire } from "node:module";

const [prefix, calls, target, ...rest] = process.argv.slice(2);
const sdk = (name) => createRequire(prefix + "/")("@modelcontextprotocol/sdk/client/" + name);

const transport = target.startsWith("http://")
  ? new (sdk("streamableHttp.js").StreamableHTTPClientTransport)(new URL(target), {
      requestInit: { headers: { Authorization: "Bearer " + rest[0] } },
    })
  : new (sdk("stdio.js").StdioClientTransport)({ command: target, args: rest, env: process.env });

const client = new (sdk("index.js").Client)({ name: "official", version: "1" });
await client.connect(transport);
await client.listTools(); // from now on it checks results against their schemas
const results = [];
for (const call of JSON.parse(calls)) {
  const result = await client.callTool(call);
  results.push({ text: result.content[0].text, failed: result.isError, ...result.structuredContent });
}
await client.close();
console.log(JSON.stringify(results));
