// Folding a log's steps, and saying which one is in view.

// A longer log opens with only its last step unfolded, which is where a job fails.
const SHORT_LOG_LINES = 100;

export function foldEarlierSteps(outline) {
    if (outline.lines > SHORT_LOG_LINES) outline.fold(outline.steps.slice(0, -1), true);
}

export function allowFolding({ root, box, outline, view }) {
    const [all, current] = ["[data-fold]", "[data-step]"].map((selector) => root.querySelector(selector));
    const isAnyFolded = () => outline.steps.some((step) => step.isFolded);

    box.addEventListener("click", async ({ target }) => {
        const button = target.closest("button");
        if (!button) return;
        const step = outline.steps.find(({ start }) => start === Number(button.dataset.start));
        outline.fold([step], !step.isFolded);
        await view.toPlace(step.start, button.parentElement.offsetTop - box.scrollTop);
        box.querySelector(`[data-start="${step.start}"]`)?.focus({ preventScroll: true });
    });
    all.addEventListener("click", () => {
        outline.fold(outline.steps, !isAnyFolded());
        view.toPlace(0);
    });
    view.addEventListener("drawn", () => {
        all.hidden = !outline.steps.length;
        all.textContent = isAnyFolded() ? "Unfold all" : "Fold all";
        const row = view.sheet.excerpt?.row(view.sheet.top.number);
        const step = row && !row.step && outline.steps.findLast(({ line }) => line <= row.line);
        current.textContent = step ? `In ${step.name}` : "";
    });
}
