// A job's log: it opens at its end, follows, and reaches back on request.
import { AnsiUp } from "./vendor/ansi_up.js";

// While following, the oldest text goes, or the tab would grow with the log.
const MAX_KEPT_LETTERS = 2_000_000;

const colourer = () => Object.assign(new AnsiUp(), { use_classes: true, url_allowlist: {} });

export async function draw(box) {
    const [earlier, lines, state] = box.children;
    const following = colourer();
    let end;

    async function read(query) {
        const reply = await fetch(`${box.dataset.url}${query}`, { redirect: "error" });
        if (!reply.ok) throw new Error(reply.statusText);
        return reply.json();
    }

    function piece({ text, start }, colours) {
        // ansi_up escapes the text.
        return Object.assign(document.createElement("span"), { innerHTML: colours.ansi_to_html(text), start, letters: text.length });
    }

    function forgetOldest() {
        let letters = [...lines.children].reduce((sum, each) => sum + each.letters, 0);
        while (letters > MAX_KEPT_LETTERS && lines.children.length > 1) {
            letters -= lines.firstChild.letters;
            lines.firstChild.remove();
            earlier.hidden = false;
        }
    }

    async function step() {
        const isFirst = end === undefined;
        const next = await read(isFirst ? "" : `&after=${end}`);
        const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
        if (isFirst) earlier.hidden = !next.has_more;
        if (next.text) lines.append(piece(next, following));
        end = next.end;
        state.textContent = next.is_over ? (lines.firstChild ? "" : "This attempt wrote no log.") : "Following…";
        if (isAtEnd) {
            forgetOldest();
            box.scrollTop = box.scrollHeight;
        }
        // The CLI may still flush after its job has ended.
        return !isFirst && next.has_more ? 0 : next.is_over ? 5000 : 700;
    }

    async function follow() {
        const pause = await step().catch(() => 3000);
        setTimeout(() => box.isConnected && follow(), pause);
    }

    earlier.addEventListener("click", async () => {
        earlier.disabled = true;
        const before = await read(`&before=${lines.firstChild?.start ?? end}`).finally(() => (earlier.disabled = false));
        const fromEnd = box.scrollHeight - box.scrollTop;
        lines.prepend(piece(before, colourer()));
        earlier.hidden = !before.has_more;
        box.scrollTop = box.scrollHeight - fromEnd;
        box.focus();
    });
    follow();
}
