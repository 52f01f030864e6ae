// Requests to the server.

const READ_MS = 5000;
const WRITE_MS = 90_000;

/** The server has answered, and asking again would not help. */
export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export const why = (error) => (error instanceof Refusal ? error.message : "the server did not answer");

/** Any error but a Refusal means that the server, or Kafka behind it, did not answer. */
export async function request(path, options) {
  const response = await fetch(path, options);
  if (response.ok) return response;
  const text = await response.text();
  throw [502, 503, 504].includes(response.status) ? new Error(text) : new Refusal(response.status, text);
}

export async function get(path) {
  return (await request(path, { signal: AbortSignal.timeout(READ_MS) })).json();
}

export async function post(path, body) {
  const options = { method: "POST", headers: { "content-type": "application/json" } };
  const signal = AbortSignal.timeout(WRITE_MS);
  return (await request(path, { ...options, body: JSON.stringify(body), signal })).json();
}

export const stackPath = (id) => `/api/streams/${encodeURIComponent(id)}`;

// This window's name, by which it tells its own decisions from those of others. It outlasts a reload.
sessionStorage.clerk ??= crypto.getRandomValues(new Uint32Array(2)).join("-");
export const CLERK = sessionStorage.clerk;
