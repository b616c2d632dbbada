// Makes the element for a row: its number, its text in colour, and what is searched for or chosen in it.
import { spanOf } from "./pen.js";
import { textOf } from "./terminal.js";

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const counted = (count, word) => `${count.toLocaleString("en")} ${word}${count === 1 ? "" : "s"}`;

export class Painter {
    // A global RegExp, and the lines `from` and `to`. Either may be undefined.
    pattern;
    chosen;
    #lines;
    #page;

    constructor(lines, page) {
        this.#lines = lines;
        this.#page = page;
    }

    paint(row) {
        const element = make("span");
        const { from, to } = this.chosen ?? {};
        if ([row.line, row.lastLine].some((line) => line >= from && line <= to)) element.classList.add("chosen");
        if (!row.isRest) element.append(this.#link(row.line));
        if (row.step) element.classList.add("step");
        this.#write(row, row.step ? element.appendChild(this.#fold(row.step)).appendChild(make("span")) : element);
        return element;
    }

    // Its number is drawn by the style sheet, so that it is never copied.
    #link(line) {
        const link = make("a", { href: `${this.#page}#L${line}`, tabIndex: -1, ariaLabel: `Line ${line}` });
        link.dataset.line = line;
        return link;
    }

    #fold({ start, line, lastLine, isFolded }) {
        const button = make("button", { type: "button", ariaExpanded: !isFolded });
        Object.assign(button.dataset, { start, size: counted(lastLine - line, "line") });
        return button;
    }

    #write(row, element) {
        const { letters, inks } = row;
        const matches = this.pattern ? [...textOf(row).matchAll(this.pattern)] : [];
        const marks = [];
        for (const { 0: found, index } of matches) for (let i = 0; i < found.length; i++) marks[index + i] = true;
        for (let x = 0, offset = 0; x < letters.length; ) {
            const [ink, isMarked] = [inks[x], marks[offset]];
            let text = "";
            while (x < letters.length && inks[x] === ink && marks[offset + text.length] === isMarked) text += letters[x++] ?? " ";
            offset += text.length;
            const holder = isMarked ? make("mark") : spanOf(ink, this.#lines);
            (holder ? element.appendChild(holder) : element).append(text);
        }
        if (row.isEnded) element.append("\n");
    }
}
