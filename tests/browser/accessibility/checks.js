// Runs in the page. Each check gives a list of sentences.
const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex='0'], [role='button'], [role='link']";
// There may be thousands, so the keyboard names a line in the address instead.
const LINE_NUMBERS = "[role='log'] [data-line]";
const MOST_PRESSES = 3000;

const named = (element) => element.outerHTML.replace(/\s+/g, " ").slice(0, 140);
const listed = (fault, elements) => (elements.length ? [`${fault} ${named(elements[0])} (${elements.length} in all)`] : []);
const isShown = (element) => element.checkVisibility({ visibilityProperty: true }) && element.getClientRects().length > 0;
const shown = (selector) => [...document.querySelectorAll(selector)].filter(isShown);
const ringOf = (element) => {
    const { outlineStyle, outlineWidth, outlineColor, boxShadow } = getComputedStyle(element);
    const hasOutline = outlineStyle !== "none" && parseFloat(outlineWidth) > 0 && !/[,/] 0\)$/.test(outlineColor);
    return `${hasOutline && outlineColor} ${boxShadow}`;
};

// Whether any of it is on the screen, with nothing over it.
function isInSight(element) {
    return [...element.getClientRects()].some(({ left, right, top, bottom }) =>
        [0.1, 0.5, 0.9].some((part) => {
            const between = (from, to, most) => Math.max(from, 0) * (1 - part) + Math.min(to, most) * part;
            return element.contains(document.elementFromPoint(between(left, right, innerWidth), between(top, bottom, innerHeight)));
        }),
    );
}

// It invites a click, and is no control nor part of one.
function isForMouseOnly(element) {
    const isPointer = (each) => getComputedStyle(each).cursor === "pointer";
    const hasControl = element.closest(`${CONTROLS}, label`) || element.querySelector(CONTROLS);
    return isPointer(element) && !isPointer(element.parentElement) && !hasControl;
}

const ringsAtRest = new Map();
const visits = new Map();
const unseen = new Set();
let presses = 0;

// A live page then stops replacing its parts.
Object.defineProperty(document, "hidden", { value: true, configurable: true });

window.checks = {
    async axe(options) {
        const { violations } = await window.axe.run({ resultTypes: ["violations"], preload: false, ...options });
        return violations
            .filter(({ impact }) => ["serious", "critical"].includes(impact))
            .map(({ id, nodes }) => `${id} (${nodes.length}): ${nodes[0].html.slice(0, 140)} ${nodes[0].failureSummary}`);
    },

    otherTheme() {
        document.documentElement.classList.toggle("dark");
        document.getAnimations().filter((each) => each instanceof CSSTransition).forEach((each) => each.finish());
        return this.axe({ runOnly: ["color-contrast", "link-in-text-block"] });
    },

    overflow() {
        const { scrollWidth, clientWidth } = document.documentElement;
        return scrollWidth > clientWidth ? [`It scrolls sideways, by ${scrollWidth - clientWidth} px`] : [];
    },

    clipping() {
        const pen = document.createElement("canvas").getContext("2d");
        const isClipped = (input) => {
            const { font, paddingLeft, paddingRight, textOverflow } = getComputedStyle(input);
            pen.font = font;
            const room = input.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
            return textOverflow !== "ellipsis" && pen.measureText(input.placeholder).width > room + 2;
        };
        return listed("The placeholder is clipped in", shown("input[placeholder]").filter(isClipped));
    },

    watchFocus() {
        document.activeElement.blur();
        for (const control of shown(CONTROLS)) ringsAtRest.set(control, ringOf(control));
        let last;
        addEventListener("keyup", () => {
            const control = document.activeElement;
            presses += 1;
            // The parts of a date's field take a press each.
            if (control === document.body || control === last) return;
            visits.set((last = control), (visits.get(control) ?? 0) + 1);
            if (ringOf(control) === (ringsAtRest.get(control) ?? "false none") || !isInSight(control)) unseen.add(control);
        });
    },

    hasComeRound: () => presses > Math.min(MOST_PRESSES, 3 * ringsAtRest.size + 20) || [...visits.values()].some((count) => count > 1),

    keyboard() {
        // The arrow keys move within a group of radio buttons.
        const isReached = (control) =>
            visits.has(control) || (control.type === "radio" && [...visits.keys()].some(({ name }) => name === control.name));
        const missed = shown(CONTROLS).filter((each) => ringsAtRest.has(each) && !each.matches(`:disabled, ${LINE_NUMBERS}`) && !isReached(each));
        return [
            ...listed("The keyboard cannot reach", [...missed, ...shown("body *").filter(isForMouseOnly)]),
            ...listed("The focus does not show on", [...unseen]),
        ];
    },
};
