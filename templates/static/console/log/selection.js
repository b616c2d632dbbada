// Selecting and copying a log's text. Rows stay drawn while they are selected.

export const MAX_SELECTED_ROWS = 5000;

export function hasSelection(box) {
    const selection = getSelection();
    return !selection.isCollapsed && box.contains(selection.anchorNode);
}

export function allowCopying({ box, outline, view, notify }) {
    // A browser would drop empty lines, or break a very long one where its rows end.
    box.addEventListener("copy", (event) => {
        const range = hasSelection(box) && getSelection().getRangeAt(0);
        if (!range || !box.contains(range.commonAncestorContainer)) return;
        event.clipboardData.setData("text/plain", range.cloneContents().textContent);
        event.preventDefault();
    });
    box.addEventListener("keydown", (event) => {
        if (event.key !== "a" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        if (outline.rows > MAX_SELECTED_ROWS) notify("This log is too long to select. Download it, or fold some steps.");
        else view.withAllRows(() => getSelection().selectAllChildren(box.querySelector("pre")));
    });
}
