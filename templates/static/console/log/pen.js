// The colours that a log asks for, made readable where they are not.
import { AnsiUp } from "../vendor/ansi_up.js";

const MIN_CONTRAST = 4.5;

const channels = (colour) => colour.match(/[\d.]+/g).map(Number);

function luminance(colour) {
    const [red, green, blue] = colour.map((each) => each / 255).map((each) => (each <= 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(one, other) {
    const ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05);
    return Math.max(ratio, 1 / ratio);
}

// Moves the text's colour towards white or black. One of the two stands out enough on anything.
function readable(text, behind) {
    const goal = contrast([255, 255, 255], behind) >= MIN_CONTRAST ? 255 : 0;
    const steps = [0, 0.2, 0.4, 0.6, 0.8, 1].map((share) => text.map((each) => Math.round(each + (goal - each) * share)));
    return steps.find((colour) => contrast(colour, behind) >= MIN_CONTRAST);
}

// An ink is one style of text. Most of a log is never drawn, so only `spanOf` touches the page.
export class Pen {
    // Its own faint text is see-through, which would undo the contrast.
    #ansi = Object.assign(new AnsiUp(), { use_classes: true, faintStyle: "" });
    #inks = new Map();
    ink = this.#present();

    change(parameters) {
        const { next, state } = this.ink;
        if (!next.has(parameters)) {
            Object.assign(this.#ansi, state);
            // ansi_up knows colours only with semicolons, and no other parameter that has colons.
            const known = parameters.replace(/\b[34]8:[\d:]*/g, (colour) => colour.replace(/:+/g, ";"));
            if (!known.includes(":")) this.#ansi.ansi_to_html(`\x1b[${known}m`);
            next.set(parameters, this.#present());
        }
        this.ink = next.get(parameters);
    }

    #present() {
        const sample = this.#ansi.ansi_to_html("x");
        const { fg, bg, bold, faint, italic, underline } = this.#ansi;
        const key = `${sample}${faint}`;
        if (!this.#inks.has(key)) this.#inks.set(key, { sample, state: { fg, bg, bold, faint, italic, underline }, next: new Map() });
        return this.#inks.get(key);
    }
}

// An empty span in that ink, as it reads well among `lines`. Plain text needs none.
export function spanOf(ink, lines) {
    if (!ink || ink.sample === "x") return undefined;
    ink.span ??= mix(ink, lines);
    return ink.span.cloneNode();
}

function mix({ sample, state }, lines) {
    const span = Object.assign(document.createElement("span"), { innerHTML: sample }).firstChild;
    span.replaceChildren();
    if (state.faint && !state.fg) span.classList.add("ansi-black-fg");
    const { color, backgroundColor } = getComputedStyle(lines.appendChild(span));
    const behind = state.bg ? backgroundColor : getComputedStyle(lines.parentElement).backgroundColor;
    span.remove();
    span.style.color = `rgb(${readable(channels(color), channels(behind))})`;
    return span;
}
