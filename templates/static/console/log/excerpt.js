// The rows of some neighbouring blocks. It reaches further either way on request, and forgets what is left behind.
// Its rows are numbered from `from` up to `to`, and each keeps its number meanwhile.
import { HEIGHT, Terminal, textOf } from "./terminal.js";

// It reaches no further with this much text, which only endless redrawing can fit on one screen.
const MAX_LETTERS = 8_000_000;
const LEAST_READ_BYTES = 64 * 1024;
const BLOCKS_AT_ONCE = 8;

const lettersOf = (pieces) => pieces.reduce((sum, { text }) => sum + text.length, 0);

export class Excerpt {
    from = 0;
    #outline;
    #source;
    #foldings;
    #terminal;
    #pieces = [];
    #rows = [];

    constructor(outline, source) {
        this.#outline = outline;
        this.#source = source;
        this.#foldings = outline.foldings;
    }

    async open(block) {
        this.#append(await this.#fetch([block]));
        return this;
    }

    // After a step is folded or unfolded, other blocks are neighbours.
    get isCurrent() {
        return this.#foldings === this.#outline.foldings;
    }

    get to() {
        return this.from + this.#rows.length;
    }

    get start() {
        return this.#pieces[0].start;
    }

    get end() {
        return this.#pieces.at(-1).end;
    }

    row(number) {
        return this.#rows[number - this.from];
    }

    placeOf(number) {
        const piece = this.#pieces[this.#pieceOf(number)];
        return piece ? piece.start + ((piece.end - piece.start) * (number - this.#firstOf(piece))) / piece.count : this.end;
    }

    numberAt(place) {
        const piece = this.#pieces.find(({ end }) => end > place);
        if (!piece) return this.to;
        return this.#firstOf(piece) + Math.floor((piece.count * Math.max(place - piece.start, 0)) / (piece.end - piece.start));
    }

    // The row that shows a line, looking from a block's start on. Of several, it is the first that fits the pattern.
    numberOfLine(line, start, pattern) {
        const rows = this.#rows.slice(Math.max(this.numberAt(start) - this.from - 1, 0)).filter((row) => row.line === line || row.lastLine === line);
        const row = rows.find((row) => pattern && textOf(row).search(pattern) >= 0) ?? rows[0] ?? this.#rows.findLast((row) => row.line < line);
        return this.from + this.#rows.indexOf(row);
    }

    // Both return whether they read anything. `needed` is the furthest row in the other direction that must stay.
    async readOn(needed) {
        for (const { count } of this.#pieces.splice(0, Math.max(this.#pieceOf(needed), 0))) {
            this.#rows = this.#rows.slice(count);
            this.from += count;
        }
        const pieces = await this.#fetch(this.#blocks(LEAST_READ_BYTES, (last) => this.#outline.after(last?.end ?? this.end)));
        this.#append(pieces);
        return pieces.length > 0;
    }

    async readBack(needed) {
        // Later text may write over the rows above it, so that stays too.
        const kept = this.#pieces.slice(0, this.#pieceOf(needed + HEIGHT) + 1 || undefined);
        const letters = lettersOf(kept);
        // In proportion to what must be gone through again, or reading far back would take quadratic time.
        const blocks = this.#blocks(Math.max(LEAST_READ_BYTES, letters / 2), (last) => this.#outline.before(last?.start ?? this.start), letters);
        if (!blocks.length) return false;
        const pieces = await this.#fetch(blocks.reverse());
        // A line or a colour may run on from one piece into the next, so none can be put in front by itself.
        const to = this.#firstOf(kept.at(-1)) + kept.at(-1).count;
        [this.#pieces, this.#rows, this.#terminal] = [[], [], undefined];
        this.#append([...pieces, ...kept]);
        this.from = to - this.#rows.length;
        return true;
    }

    #blocks(bytes, next, letters = lettersOf(this.#pieces)) {
        const blocks = [];
        for (let block; letters < MAX_LETTERS && bytes > 0 && blocks.length < BLOCKS_AT_ONCE && (block = next(block)); bytes -= block.size) {
            blocks.push(block);
        }
        return blocks;
    }

    #fetch(blocks) {
        return Promise.all(blocks.map(async (block) => ({ ...block, text: block.isFolded ? "" : await this.#source.text(block) })));
    }

    #append(pieces) {
        for (const piece of pieces) {
            const rows = this.#rowsOf(piece);
            const last = this.#pieces.at(-1);
            // A piece begins where its block does, as only there is the line's number known.
            if (piece.hasGrown) Object.assign(last, { end: piece.end, text: last.text + piece.text, count: last.count + rows.length });
            else this.#pieces.push({ ...piece, count: rows.length });
            this.#rows = this.#rows.concat(rows);
        }
    }

    // Each step is a program of its own, so it starts with a new terminal.
    #rowsOf({ text, line, step, isHeading }) {
        if (!isHeading) return (this.#terminal ??= new Terminal(line)).write(text);
        const [heading] = new Terminal(line).write(`${step.name}\n`);
        this.#terminal = new Terminal(line + 1);
        return [{ ...heading, step }].concat(this.#terminal.write(text.slice(text.indexOf("\n") + 1)));
    }

    #firstOf(piece) {
        return this.#pieces.slice(0, this.#pieces.indexOf(piece)).reduce((sum, { count }) => sum + count, this.from);
    }

    #pieceOf(number) {
        let to = this.from;
        return this.#pieces.findIndex(({ count }) => (to += count) > number);
    }
}
