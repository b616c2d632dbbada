// A job's log: it opens at its end, and follows. It holds an outline of the whole, and the text of only what is near the screen.
import { followLinks } from "./log/links.js";
import { Outline } from "./log/outline.js";
import { Painter, counted } from "./log/painter.js";
import { allowSearching } from "./log/search.js";
import { allowCopying } from "./log/selection.js";
import { Source } from "./log/source.js";
import { allowFolding, foldEarlierSteps } from "./log/steps.js";
import { View } from "./log/view.js";

const STOPPED = "The log has stopped updating. It keeps trying.";

export function draw(root) {
    const [box, lines, state, notice] = ["[role=log]", "pre", "[data-state]", "[data-notice]"].map((selector) => root.querySelector(selector));
    const [outline, source, painter] = [new Outline(), new Source(root), new Painter(lines, root.dataset.page)];
    const view = new View(box, outline, source, painter);
    const viewer = { root, box, outline, source, painter, view, notify: (text) => (notice.textContent = text) };
    const searchOn = allowSearching(viewer);
    let end;

    async function readOutline() {
        let [blocks, scan] = [[], { end: end ?? 0, has_more: true }];
        while (scan.has_more) {
            scan = await source.outline(scan.end);
            blocks = blocks.concat(scan.blocks);
        }
        return { ...scan, blocks };
    }

    async function step() {
        const { blocks, end: reached, is_over } = await readOutline();
        if (blocks.length) {
            outline.add(blocks);
            lines.style.setProperty("--digits", Math.max(String(outline.lines).length, 3));
            searchOn();
        }
        if (end === undefined && "ownPage" in root.dataset) {
            foldEarlierSteps(outline);
            followLinks(viewer);
        }
        end = reached;
        const isDrawn = await view.update({ repaint: blocks.length > 0 });
        const size = outline.lines ? counted(outline.lines, "line") : "";
        state.textContent = !isDrawn ? STOPPED : is_over ? size || "This attempt wrote no log." : [size, "Following…"].filter(Boolean).join(" · ");
        // The CLI may still flush after its job has ended.
        return is_over ? 5000 : 700;
    }

    async function follow() {
        const pause = await step().catch(() => {
            state.textContent = STOPPED;
            return 3000;
        });
        setTimeout(() => root.isConnected && follow(), pause);
    }

    const jumps = { Home: () => view.toPlace(0), End: () => view.toEnd() };
    root.querySelector("[data-to-start]").addEventListener("click", jumps.Home);
    root.querySelector("[data-to-end]").addEventListener("click", jumps.End);
    box.addEventListener("keydown", (event) => {
        if (!jumps[event.key] || event.shiftKey) return;
        event.preventDefault();
        jumps[event.key]();
    });
    root.addEventListener("click", () => viewer.notify(""));
    allowFolding(viewer);
    allowCopying(viewer);
    follow();
}
