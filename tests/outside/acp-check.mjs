// Checks what pi-acp said against the protocol's own schema, and prints each kind that it saw.
// usage: node acp-check.mjs NODE_MODULES FILE..., where each file has both sides of one connection.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [modules, ...files] = process.argv.slice(2);
const schema = JSON.parse(readFileSync(`${modules}/@agentclientprotocol/sdk/schema/v1/schema.json`));
const Ajv = createRequire(`${modules}/`)("ajv/dist/2020").default;
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "acp");

// The root of the schema accepts nonsense, so each part is checked against its own definition.
const results = {
	"initialize": "InitializeResponse",
	"session/new": "NewSessionResponse",
	"session/load": "LoadSessionResponse",
	"session/resume": "ResumeSessionResponse",
	"session/list": "ListSessionsResponse",
	"session/close": "CloseSessionResponse",
	"session/prompt": "PromptResponse",
	"session/set_config_option": "SetSessionConfigOptionResponse",
};
const params = {
	"session/update": "SessionNotification",
	"session/request_permission": "RequestPermissionRequest",
};
const seen = new Set();

function check(definition, value) {
	seen.add(value.update?.sessionUpdate ?? definition);
	if (!ajv.validate(`acp#/$defs/${definition}`, value)) {
		console.error(`${JSON.stringify(value)} is no ${definition}: ${ajv.errorsText()}`);
		process.exitCode = 1;
	}
}

for (const file of files) {
	const methods = new Map(); // of the editor's requests, by id
	for (const line of readFileSync(file, "utf8").split("\n").filter(Boolean)) {
		const message = JSON.parse(line);
		if (message.method in params) check(params[message.method], message.params);
		else if (message.method) methods.set(message.id, message.method);
		else if (message.error) check("Error", message.error);
		else if (!message.result.outcome) check(results[methods.get(message.id)], message.result);
	}
}
console.log([...seen].sort().join("\n"));
