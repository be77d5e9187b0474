// For node --require: whatever a server asks for, it gets a free port of 127.0.0.1, which is
// written to $ADDRESS_FILE if that is set.
const { prototype } = require("net").Server;

prototype.listen = function (...words) {
	const callback = words.find((word) => typeof word === "function");
	if (callback) this.once("listening", callback);
	// listen() with a host looks it up first, and callers expect the port at once.
	this._listen2("127.0.0.1", 0, 4);
	if (process.env.ADDRESS_FILE) {
		const { address, port } = this.address();
		require("fs").writeFileSync(process.env.ADDRESS_FILE, `${address}:${port}\n`);
	}
	return this;
};
