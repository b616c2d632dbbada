// Turns text into rows as a terminal would: a line can be written over, and no control sequence is printed.
import { Pen } from "./pen.js";

// The cursor can go back up this many rows, and across this many columns that are not written yet.
export const HEIGHT = 50;
const WIDTH = 200;
// A longer line goes on in a new row, so that only a part of it need be drawn.
const LONGEST_ROW = 20_000;

const CSI = String.raw`\x1b\[([0-?]*)[ -/]*`;
// Such as a window's title, or the address around a link's text.
const STRING = String.raw`\x1b[\]PX^_k][^\x07\x1b\n]*`;
const OTHER = String.raw`\x1b[ -/]*`;
const TOKEN = new RegExp(String.raw`${CSI}([@-~])|${STRING}|${OTHER}[0-~]|([^\0-\x08\n-\x1f\x7f]+)|[^]`, "g");
const UNFINISHED = new RegExp(`(?:${CSI}|${STRING}|${OTHER})$`);

export const textOf = (row) => Array.from(row.letters, (letter) => letter ?? " ").join("");

// A row has `letters` and their `inks`, the `line` that began it, and the `lastLine` that wrote to it.
// One that goes on with a long line is `isRest`, and one that a line feed ended is `isEnded`.
export class Terminal {
    #pen = new Pen();
    #rows = [];
    #fresh = [];
    #y = 0;
    #x = 0;
    #line;
    #unfinished = "";

    constructor(firstLine) {
        this.#line = firstLine;
    }

    // Returns the rows that it begins, which later text may still change. It may end anywhere, even inside a sequence.
    write(text) {
        text = this.#unfinished + text;
        this.#unfinished = text.slice(Math.max(text.lastIndexOf("\x1b"), 0)).match(UNFINISHED)?.[0] ?? "";
        for (const [token, parameters, command, letters] of text.slice(0, text.length - this.#unfinished.length).matchAll(TOKEN)) {
            if (letters) this.#print(letters);
            else if (command) this.#obey(command, parameters);
            else if (token === "\n") this.#endLine();
            else if (token === "\r") this.#x = 0;
            else if (token === "\b") this.#toColumn(this.#x - 1);
        }
        return this.#fresh.splice(0);
    }

    // The row under the cursor. It is begun only when needed, so a log does not end in an empty one.
    #row(isRest = false) {
        if (this.#y === this.#rows.length) {
            this.#rows.push({ letters: [], inks: [], line: this.#line, lastLine: this.#line, isRest, isEnded: false });
            this.#fresh.push(this.#rows.at(-1));
        }
        return this.#rows[this.#y];
    }

    #print(letters) {
        const { ink } = this.#pen;
        let row = this.#row();
        for (const letter of letters) {
            if (this.#x >= LONGEST_ROW) {
                this.#nextRow();
                row = this.#row(true);
            }
            row.letters[this.#x] = letter;
            row.inks[this.#x++] = ink;
        }
        row.lastLine = this.#line;
    }

    #obey(command, parameters) {
        if (command === "m") return this.#pen.change(parameters);
        const number = parseInt(parameters) || 0;
        const count = number || 1;
        if ("AF".includes(command)) this.#y = Math.max(this.#y - count, 0);
        if ("BE".includes(command)) this.#y = Math.min(this.#y + count, this.#rows.length - (this.#rows.at(-1)?.isEnded === false));
        if ("EF".includes(command)) this.#x = 0;
        if (command === "C") this.#toColumn(this.#x + count);
        if (command === "D") this.#toColumn(this.#x - count);
        if (command === "G") this.#toColumn(count - 1);
        if (command === "K") this.#erase(this.#rows[this.#y], number ? 0 : this.#x, number === 1 ? this.#x + 1 : Infinity);
        // Only what lies below the cursor: to clear the screen would lose the log.
        if (command === "J" && !number) this.#rows.slice(this.#y).forEach((row, i) => this.#erase(row, i ? 0 : this.#x, Infinity));
    }

    #toColumn(x) {
        this.#x = Math.max(0, Math.min(x, Math.max(WIDTH, this.#rows[this.#y]?.letters.length ?? 0)));
    }

    #erase(row, from, to) {
        for (const cells of row ? [row.letters, row.inks] : []) {
            if (to < cells.length) cells.fill(undefined, from, to);
            else cells.splice(from);
        }
    }

    #endLine() {
        this.#row().isEnded = true;
        this.#line++;
        this.#nextRow();
    }

    #nextRow() {
        if (this.#y === HEIGHT - 1) this.#rows.shift();
        else this.#y++;
        this.#x = 0;
    }
}
