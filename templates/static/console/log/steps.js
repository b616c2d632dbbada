// Folding a log's steps, and saying which one is in view.

// A longer log opens with only its last step unfolded, which is where a job fails.
const SHORT_LOG_LINES = 100;

export function foldEarlierSteps(outline) {
    if (outline.lines > SHORT_LOG_LINES) outline.fold(outline.steps.slice(0, -1), true);
}

export function allowFolding({ root, box, outline, view }) {
    const [buttons, current] = [root.querySelectorAll("[data-fold]"), root.querySelector("[data-step]")];

    box.addEventListener("click", async ({ target }) => {
        const button = target.closest("button");
        if (!button) return;
        const step = outline.steps.find(({ start }) => start === Number(button.dataset.start));
        outline.fold([step], !step.isFolded);
        await view.toPlace(step.start, button.parentElement.offsetTop - box.scrollTop);
        box.querySelector(`[data-start="${step.start}"]`)?.focus({ preventScroll: true });
    });
    for (const button of buttons) {
        button.addEventListener("click", () => {
            outline.fold(outline.steps, button.dataset.fold === "all");
            view.toPlace(0);
        });
    }
    view.addEventListener("drawn", () => {
        for (const button of buttons) button.hidden = !outline.steps.length;
        const row = view.sheet.excerpt?.row(view.sheet.top.number);
        const step = row && !row.step && outline.steps.findLast(({ line }) => line <= row.line);
        current.textContent = step ? `In ${step.name}` : "";
    });
}
