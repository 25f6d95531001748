// Asks the server. Whatever goes wrong becomes an error whose message a reader can act on.

const UNAUTHORIZED = 401;
const STOPPED = "The server does not answer. If it was stopped, start firth explore again, and then try once more.";

// It concerns the whole page, and not one model's answer.
export class ServerUnreachable extends Error {}

export class KeyNeeded extends ServerUnreachable {}

// The request is past a `limit`, which counts a `unit` such as characters.
export class TooMuch extends Error {
  constructor({ error, limit, unit }) {
    super(error);
    this.limit = limit;
    this.unit = unit;
  }
}

// The requests of one piece of work, which `signal` calls off. It gathers their warnings.
export class Requests {
  warnings = [];

  constructor(signal) {
    this.signal = signal;
  }

  get(route, query = {}) {
    return this.#send(`api/${route}?${new URLSearchParams(query)}`, {});
  }

  post(route, body) {
    const headers = { "Content-Type": "application/json" };
    return this.#send(`api/${route}`, { method: "POST", headers, body: JSON.stringify(body) });
  }

  async #send(url, options) {
    const headers = { ...options.headers };
    if (sessionStorage.apiKey) headers.Authorization = `Bearer ${sessionStorage.apiKey}`;
    const response = await fetch(url, { ...options, headers, signal: this.signal }).catch(() => {
      throw new ServerUnreachable(STOPPED);
    });
    const body = await response.json().catch(() => null);
    if (!response.ok || body === null) throw errorOf(response.status, body);
    this.warnings.push(...JSON.parse(response.headers.get("Firth-Warnings") ?? "[]"));
    return body;
  }
}

function errorOf(status, body) {
  if (status === UNAUTHORIZED) return new KeyNeeded("The server wants its key. Reload the page to enter it.");
  if (body?.limit) return new TooMuch(body);
  return new Error(body?.error ?? `The server failed on this, with status ${status}. Its terminal may show why.`);
}
