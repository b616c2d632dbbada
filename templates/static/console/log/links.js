// Links into a log: #L12 for a line, #L12-L20 for several, and #end.

// Goes where the page's address says, now and when that changes.
export function followLinks({ root, box, outline, painter, view, notify }) {
    let pivot;

    function choose(one, other = one) {
        pivot = one;
        painter.chosen = { from: Math.min(one, other), to: Math.max(one, other) };
    }

    function follow() {
        const [isLine, one, other] = location.hash.match(/^#L(\d+)(?:-L?(\d+))?$/i) ?? [];
        if (!root.isConnected || !(isLine || location.hash === "#end")) return;
        if (isLine) choose(Number(one), Number(other ?? one));
        const isThere = isLine && painter.chosen.from <= outline.lines;
        if (isLine && !isThere) notify(`This log has no line ${one}.`);
        (isThere ? view.toLine(painter.chosen.from) : view.toEnd()).then(() => {
            root.scrollIntoView({ block: "nearest" });
            box.focus({ preventScroll: true });
        });
    }

    box.addEventListener("click", (event) => {
        const line = Number(event.target.dataset.line);
        if (!line || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        choose(event.shiftKey ? (pivot ?? line) : line, line);
        const { from, to } = painter.chosen;
        // The page's own address names the attempt, so the link holds after a retry.
        history.replaceState(null, "", `${root.dataset.page}#L${from}${to > from ? `-L${to}` : ""}`);
        view.update({ repaint: true });
    });
    addEventListener("hashchange", follow);
    follow();
}
