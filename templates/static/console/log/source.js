// The log's requests to the server.
const GIVE_UP_MS = 30_000;
const KEPT_TEXTS = 12;

export class Unreachable extends Error {}

export class Source {
    #root;
    #urls;
    #texts = new Map();

    constructor(root) {
        const [text, search] = ["[role=log]", "form"].map((selector) => root.querySelector(selector).dataset.url);
        this.#root = root;
        this.#urls = { outline: root.dataset.url, text, search };
    }

    outline(after) {
        return this.#ask(this.#urls.outline, { after });
    }

    search(q, after) {
        return this.#ask(this.#urls.search, { q, after });
    }

    // The text of the chunks from `start` up to `end`. The last few are kept, so that folding a step waits for nothing.
    async text({ start, end }) {
        const key = `${start}-${end}`;
        const text = this.#texts.get(key) ?? (await this.#read(start, end));
        this.#texts.delete(key);
        this.#texts.set(key, text);
        if (this.#texts.size > KEPT_TEXTS) this.#texts.delete(this.#texts.keys().next().value);
        return text;
    }

    async #read(after, before) {
        const { text, end, has_more } = await this.#ask(this.#urls.text, { after, before });
        return has_more ? text + (await this.#read(end, before)) : text;
    }

    async #ask(url, query) {
        try {
            const reply = await fetch(`${url}&${new URLSearchParams(query)}`, { redirect: "error", signal: AbortSignal.timeout(GIVE_UP_MS) });
            if (!reply.ok) throw new Error(reply.statusText);
            const answer = await reply.json();
            // A live page may have replaced the viewer meanwhile. That ends whatever it was doing.
            if (!this.#root.isConnected) throw new Error("The viewer has left the page.");
            return answer;
        } catch (cause) {
            throw new Unreachable(url, { cause });
        }
    }
}
