// Where a log's lines and steps are, without its text.
// A place in the log is a chunk's number, with a fraction for a part of it. A block is the chunks from `start` up to `end`.

// Small blocks are joined up to this size, or a log that grew line by line would be read back line by line.
const JOINED_BYTES = 64 * 1024;
// For guessing the height of long lines.
const BYTES_IN_A_ROW = 200;

const rowsOf = (block) => (block.isFolded ? 1 : Math.max(block.lines, block.size / BYTES_IN_A_ROW));

export class Outline {
    steps = [];
    foldings = 0;
    #blocks = [];
    // The same, with a heading alone in place of each folded step.
    #shown = [];

    get lines() {
        return this.#blocks.at(-1)?.lastLine ?? 0;
    }

    get rows() {
        return this.rowsAbove(Infinity);
    }

    add(blocks) {
        for (const { start, end, step: name, size, lines, ends_a_line } of blocks) {
            const last = this.#blocks.at(-1);
            const line = last ? last.line + last.lines : 1;
            const lastLine = line + lines - ends_a_line;
            const isHeading = name !== null;
            if (isHeading) this.steps.push({ name, start, line, isFolded: false });
            const step = this.steps.at(-1);
            if (step) Object.assign(step, { end, lastLine });
            if (isHeading || !last || last.size + size > JOINED_BYTES) this.#blocks.push({ start, end, size, line, lines, lastLine, step, isHeading });
            else Object.assign(last, { end, lastLine, size: last.size + size, lines: last.lines + lines });
        }
        this.#layOut();
    }

    fold(steps, isFolded) {
        for (const step of steps) step.isFolded = isFolded;
        this.foldings++;
        this.#layOut();
    }

    #layOut() {
        let top = 0;
        this.#shown = [];
        for (const block of this.#blocks) {
            const isFolded = Boolean(block.step?.isFolded);
            if (isFolded && !block.isHeading) continue;
            this.#shown.push({ ...block, ...(isFolded && { isFolded, end: block.step.end, size: 0 }), top });
            top += rowsOf(this.#shown.at(-1));
        }
    }

    // The block that a line begins in, shown or not.
    blockOfLine(line) {
        return this.#blocks.find((block) => block.lastLine >= line) ?? this.#blocks.at(-1);
    }

    blockAt(place) {
        return this.#shown.find((block) => block.end > place) ?? this.#shown.at(-1);
    }

    // What to read after a chunk. That is the rest of a block, if the block has grown since it was read.
    after(end) {
        const block = this.#shown.find((block) => block.end > end && !(block.isFolded && block.start < end));
        return block?.start < end ? { ...block, start: end, isHeading: false, hasGrown: true } : block;
    }

    before(start) {
        return this.#shown.findLast((block) => block.start < start);
    }

    blocksAfter(end) {
        return this.#shown.filter((block) => block.end > end);
    }

    // A guess, for the scroll bar. `placeBelow` is its reverse.
    rowsAbove(place) {
        const block = this.blockAt(place);
        return block ? block.top + rowsOf(block) * Math.min(Math.max((place - block.start) / (block.end - block.start), 0), 1) : 0;
    }

    placeBelow(rows) {
        const block = this.#shown.findLast((block) => block.top <= rows) ?? this.#shown[0];
        return block.start + (block.end - block.start) * Math.min((rows - block.top) / rowsOf(block), 0.999999);
    }
}
