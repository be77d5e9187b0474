// Sends the request on stdin through pi-ai, to a server of the caller's.
// usage: node pi-request.mjs NODE_MODULES PROVIDER ID BASE_URL
import { readFileSync } from "node:fs";

const [modules, provider, id, baseUrl] = process.argv.slice(2);
const { completeSimple, getModel } = await import(`${modules}/@earendil-works/pi-ai/dist/compat.js`);
const { thinkingLevel, sessionId, ...context } = JSON.parse(readFileSync(0, "utf8"));
const reply = await completeSimple({ ...getModel(provider, id), baseUrl }, context, {
	apiKey: "test",
	reasoning: thinkingLevel,
	sessionId,
	maxRetries: 0,
});
console.log(reply.errorMessage);
