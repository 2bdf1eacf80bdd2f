// Sends `fetch` through the sandbox's proxy, in versions of Node that lack NODE_USE_ENV_PROXY.
const DISPATCHER = Symbol.for("undici.globalDispatcher.1");
const LOOPBACK = /^(|(.+\.)?localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])$/;

function connect({ hostname, port, protocol }, done) {
  const isSecure = protocol === "https:";
  const path = `${hostname}:${port || (isSecure ? 443 : 80)}`;
  const tunnel = require("http").request(process.env.HTTPS_PROXY, { method: "CONNECT", path });
  tunnel.on("error", done).end();
  tunnel.on("connect", (reply, socket) => {
    if (reply.statusCode !== 200) {
      socket.destroy();
      return done(new Error(reply.statusMessage));
    }
    done(null, isSecure ? require("tls").connect({ socket, servername: hostname }) : socket);
  });
}

if (globalThis.fetch && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  const direct = globalThis.fetch;
  let dispatcher;
  globalThis.fetch = async function fetch(resource, options) {
    new Headers(); // This loads Node's HTTP client, which then sets the global dispatcher.
    const Agent = globalThis[DISPATCHER]?.constructor;
    const isUsual = Agent?.name === "Agent" && !options?.dispatcher && process.env.HTTPS_PROXY;
    if (!isUsual || LOOPBACK.test(hostOf(resource))) return direct(resource, options);
    dispatcher ??= new Agent({ connect });
    return direct(resource, { ...options, dispatcher });
  };
}

function hostOf(resource) {
  try {
    return new URL(resource?.url ?? resource).hostname;
  } catch {
    return ""; // Node's own `fetch` then reports the mistake.
  }
}
