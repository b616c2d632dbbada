// The search box. The server reads through the log, and says which lines hold the words.

const MAX_HITS = 10_000;
const TYPING_PAUSE_MS = 250;

const patternOf = (query) => new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");

// Returns a function to call when the log has grown.
export function allowSearching({ root, box, source, painter, view }) {
    const form = root.querySelector("form");
    const { query, previous, next, count } = form.elements;
    let search, pause;

    function start() {
        clearTimeout(pause);
        if (query.value === (search?.words ?? "")) return;
        search = query.value ? { words: query.value, hits: [], shown: -1, end: 0, lines: 0, hasMore: true } : undefined;
        painter.pattern = search && patternOf(search.words);
        painter.chosen = undefined;
        view.update({ repaint: true });
        report();
        read(search);
    }

    async function read(own) {
        if (!own || own.isReading) return;
        Object.assign(own, { isReading: true, hasFailed: false });
        while (own === search && own.hasMore && own.hits.length < MAX_HITS && !own.hasFailed) {
            own.hasMore = false;
            await source.search(own.words, own.end).then((scan) => take(own, scan), () => (own.hasMore = own.hasFailed = true));
            if (own === search && own.shown < 0) step(1);
            report();
        }
        own.isReading = false;
    }

    function take(own, { hits, lines, end, has_more }) {
        own.hits = own.hits.concat(hits.map(([before, place]) => ({ line: own.lines + before + 1, place }))).slice(0, MAX_HITS);
        Object.assign(own, { end, lines: own.lines + lines, hasMore: own.hasMore || has_more });
    }

    function step(by) {
        const hits = search?.hits ?? [];
        if (!hits.length) return;
        search.shown = (search.shown + by + hits.length) % hits.length;
        const { line, place } = hits[search.shown];
        painter.chosen = { from: line, to: line };
        view.toLine(line, place, painter.pattern).then(() => {
            root.scrollIntoView({ block: "nearest" });
            history.replaceState(null, "", `${root.dataset.page}#L${line}`);
        });
        report();
    }

    function report() {
        const { hits = [], shown, hasMore, hasFailed } = search ?? {};
        const more = hits.length === MAX_HITS ? "+" : hasMore ? "…" : "";
        const found = `${(shown + 1).toLocaleString("en")} of ${hits.length.toLocaleString("en")}${more}`;
        count.value = !search ? "" : hasFailed ? "Search failed" : hits.length ? found : hasMore ? "Searching…" : "No match";
        previous.disabled = next.disabled = !hits.length;
    }

    query.addEventListener("input", () => {
        clearTimeout(pause);
        pause = setTimeout(start, TYPING_PAUSE_MS);
    });
    query.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" || event.isComposing) return;
        event.preventDefault();
        if (query.value !== search?.words) return start();
        step(event.shiftKey ? -1 : 1);
        read(search);
    });
    form.addEventListener("submit", (event) => event.preventDefault());
    previous.addEventListener("click", () => step(-1));
    next.addEventListener("click", () => step(1));
    // The browser's own search sees only what is drawn. A second press still opens it.
    box.addEventListener("keydown", (event) => {
        if (event.key !== "f" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        query.focus();
        query.select();
    });
    return () => search && read(Object.assign(search, { hasMore: true }));
}
