// Keeps the rows that are on screen drawn, as the reader scrolls and jumps and as the log grows.
import { Excerpt } from "./excerpt.js";
import { MAX_SELECTED_ROWS, hasSelection } from "./selection.js";
import { Sheet } from "./sheet.js";
import { Unreachable } from "./source.js";

// Rows are drawn this far past what is seen, and removed at twice that.
const MARGIN_PX = 600;
const ROWS_AT_ONCE = 25;
const LETTERS_AT_ONCE = 5000;
// A reader who follows, and is more blocks behind than this, skips to the end.
const CATCH_UP_BLOCKS = 2;
const END = Symbol("end");

// It works in rounds, one at a time, and sends "drawn" after each.
export class View extends EventTarget {
    sheet;
    #box;
    #outline;
    #source;
    // What holds the scroll position until the reader scrolls: the END, or a row's number and where that row belongs.
    #pin = END;
    #scrollTop = 0;
    #jump;
    #isStale = false;
    #work = Promise.resolve();
    #isQueued = false;

    constructor(box, outline, source, painter) {
        super();
        this.#box = box;
        this.#outline = outline;
        this.#source = source;
        this.sheet = new Sheet(box, outline, painter);
        box.addEventListener("scroll", () => this.#noteScrolling() && this.update());
        new ResizeObserver(() => this.update()).observe(box);
    }

    // With `repaint` if rows that are drawn may have changed. It resolves to false if text could not be read.
    update({ repaint = false } = {}) {
        this.#isStale ||= repaint;
        if (!this.#isQueued) {
            this.#isQueued = true;
            const round = this.#work.then(() => this.#round());
            this.#work = round.then(() => this.dispatchEvent(new Event("drawn")), (error) => !(error instanceof Unreachable) && reportError(error));
        }
        return this.#work;
    }

    toEnd() {
        return this.#go(() => (this.#pin = END));
    }

    // Puts the row at a place `y` pixels down the box.
    toPlace(place, y = 0) {
        return this.#go(async () => this.#landAt(await this.#excerptAt(place), place, y));
    }

    // A very long line has many rows, so a search also gives a place near its match, and the pattern.
    toLine(line, place = 0, pattern = undefined) {
        return this.#go(async () => {
            const block = this.#outline.blockOfLine(line);
            if (block.step?.isFolded) this.#outline.fold([block.step], false);
            const { start } = this.#outline.blockAt(Math.max(block.start, place));
            const excerpt = await this.#excerptAt(start);
            this.#land(excerpt, excerpt.numberOfLine(line, start, pattern), (row) => {
                const match = (pattern && row.querySelector("mark")) || row;
                return this.#box.clientHeight / 3 - (match.offsetTop - row.offsetTop);
            });
        });
    }

    // Calls back while every row is drawn.
    withAllRows(use) {
        return this.#go(async () => {
            const { excerpt } = this.sheet;
            if (!excerpt?.isCurrent) return;
            while ((await excerpt.readBack(Infinity)) || (await excerpt.readOn(-Infinity)));
            this.#show(excerpt.from, excerpt.to, true);
            use();
        });
    }

    #go(jump) {
        this.#jump = jump;
        return this.update();
    }

    async #round() {
        this.#isQueued = false;
        if (!this.#outline.rows || !this.#box.isConnected) return;
        const jump = this.#jump;
        await jump?.();
        // One that failed stays, for the next round.
        if (this.#jump === jump) this.#jump = undefined;
        if (!jump && this.#isStale && this.#pin === END && hasSelection(this.#box)) this.#pin = undefined;
        if (this.#pin === END) await this.#catchUp();
        else if (this.#isLost) await this.#followScrollBar();
        if (this.#isStale) this.#show(this.sheet.first, this.sheet.end, true);
        while (!this.#jump && !this.#isLost && (await this.#drawMore()));
        const isSelected = hasSelection(this.#box) && this.sheet.end - this.sheet.first <= 2 * MAX_SELECTED_ROWS;
        if (!isSelected && !this.#isLost) this.#show(...this.sheet.near(2 * MARGIN_PX));
    }

    // Whether the reader has scrolled too far from the rows to draw all that lie between.
    get #isLost() {
        const { up, down } = this.sheet.reach;
        return !this.#pin && (Math.min(up, down) < -3 * MARGIN_PX || (up < 0 && this.#box.scrollTop === 0));
    }

    async #followScrollBar() {
        const [{ scrollTop }, place] = [this.#box, this.sheet.scrolledPlace];
        const excerpt = await this.#excerptAt(place);
        if (this.#box.scrollTop === scrollTop) this.#landAt(excerpt, place, 0);
    }

    async #catchUp() {
        const { sheet } = this;
        let { excerpt } = sheet;
        const isNear = excerpt?.isCurrent && this.#outline.blocksAfter(excerpt.end).length <= CATCH_UP_BLOCKS;
        while (isNear && (await excerpt.readOn(sheet.first))) this.#isStale = true;
        if (!isNear || this.#outline.after(excerpt.end)) excerpt = await this.#open(Infinity);
        if (this.#pin !== END) return;
        if (excerpt !== sheet.excerpt || sheet.end + this.#batch(sheet.end, 1) < excerpt.to) this.#begin(excerpt, excerpt.to - 1);
        this.#show(sheet.first, excerpt.to);
    }

    // Returns whether it did.
    async #drawMore() {
        const { excerpt, first, end, reach } = this.sheet;
        if (reach.down < MARGIN_PX && end < excerpt.to) this.#show(first, end + this.#batch(end, 1));
        else if (reach.up < MARGIN_PX && first > excerpt.from) this.#show(first - this.#batch(first - 1, -1), end);
        else if (reach.down < MARGIN_PX && (await excerpt.readOn(first))) this.#show(first, end, true);
        else if (reach.up < MARGIN_PX && (await excerpt.readBack(end))) this.#show(first, end, true);
        else return false;
        return true;
    }

    // How many rows to draw at once, from this one on in a direction.
    #batch(number, direction) {
        let count = 0;
        for (let letters = 0; count < ROWS_AT_ONCE && letters < LETTERS_AT_ONCE; count++) {
            letters += this.sheet.excerpt.row(number + count * direction)?.letters.length ?? 0;
        }
        return count;
    }

    async #excerptAt(place) {
        const { excerpt } = this.sheet;
        return excerpt?.isCurrent && excerpt.start <= place && place < excerpt.end ? excerpt : this.#open(place);
    }

    #open(place) {
        return new Excerpt(this.#outline, this.#source).open(this.#outline.blockAt(place));
    }

    #landAt(excerpt, place, y) {
        this.#land(excerpt, excerpt.numberAt(place), () => y);
    }

    #land(excerpt, number, yOf) {
        this.#begin(excerpt, number);
        this.#pin = { number: this.sheet.first, yOf };
        this.#holdPin();
    }

    #begin(excerpt, number) {
        this.sheet.begin(excerpt, number);
        this.#scrollTop = this.#box.scrollTop;
    }

    #show(first, end, repaint = false) {
        this.#noteScrolling();
        this.sheet.show(first, end, { repaint });
        if (repaint) this.#isStale = false;
        this.#holdPin();
    }

    #holdPin() {
        const box = this.#box;
        const row = this.#pin?.yOf && this.sheet.element(this.#pin.number);
        if (row) box.scrollTop = row.offsetTop - Math.round(this.#pin.yOf(row));
        if (this.#pin === END) box.scrollTop = box.scrollHeight;
        this.#scrollTop = box.scrollTop;
    }

    // Returns whether the reader has scrolled, as opposed to this code.
    #noteScrolling() {
        const { scrollTop, scrollHeight, clientHeight } = this.#box;
        if (scrollTop === this.#scrollTop) return false;
        const slack = scrollTop > this.#scrollTop ? 10 : 1;
        this.#pin = scrollHeight - scrollTop - clientHeight < slack ? END : undefined;
        this.#scrollTop = scrollTop;
        return true;
    }
}
