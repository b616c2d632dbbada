// The rows that are in the page: an excerpt's, from `first` up to `end`. A blank above and below stands for all the others.

const ROW_PX = 20;
// Browsers limit an element's height, and lose precision well before that. So a long log's blanks are drawn to scale.
const MAX_PX = 4_000_000;

export class Sheet {
    excerpt;
    first = 0;
    #box;
    #above;
    #lines;
    #below;
    #outline;
    #painter;

    constructor(box, outline, painter) {
        [this.#above, this.#lines, this.#below] = box.children;
        this.#box = box;
        this.#outline = outline;
        this.#painter = painter;
    }

    get end() {
        return this.first + this.#lines.childElementCount;
    }

    // How far the rows reach past the top and the bottom of what is seen.
    get reach() {
        const { scrollTop, clientHeight } = this.#box;
        return { up: scrollTop - this.#lines.offsetTop, down: this.#below.offsetTop - scrollTop - clientHeight };
    }

    // The first row that is seen, and how far down the box it starts.
    get top() {
        const { scrollTop } = this.#box;
        const index = [...this.#lines.children].findIndex((row) => row.offsetTop + row.offsetHeight > scrollTop);
        const number = index < 0 ? this.end - 1 : this.first + index;
        return { number, y: (this.element(number)?.offsetTop ?? scrollTop) - scrollTop };
    }

    // The place in the log that the scroll bar points at, when that is in a blank.
    get scrolledPlace() {
        const { up, down } = this.reach;
        const [above, below] = this.#rowsBeyond;
        const share = Math.min(-down / Math.max(this.#below.offsetHeight, 1), 1);
        return this.#outline.placeBelow(up < 0 ? (above * this.#box.scrollTop) / this.#above.offsetHeight : this.#outline.rows - below * (1 - share));
    }

    get #rowsBeyond() {
        const { excerpt, first, end } = this;
        const outline = this.#outline;
        const hasAbove = first > excerpt.from || outline.before(excerpt.start);
        const hasBelow = end < excerpt.to || outline.after(excerpt.end);
        return [hasAbove ? outline.rowsAbove(excerpt.placeOf(first)) : 0, hasBelow ? outline.rows - outline.rowsAbove(excerpt.placeOf(end)) : 0];
    }

    element(number) {
        return this.#lines.children[number - this.first];
    }

    // The rows that come within so many pixels of what is seen, or else the nearest.
    near(pixels) {
        const { scrollTop, clientHeight } = this.#box;
        const rows = [...this.#lines.children];
        const above = rows.filter((row) => row.offsetTop + row.offsetHeight < scrollTop - pixels).length;
        const below = rows.filter((row) => row.offsetTop > scrollTop + clientHeight + pixels).length;
        return [Math.min(this.first + above, this.end - 1), Math.max(this.end - below, this.first + 1)];
    }

    // Starts again, with that row alone.
    begin(excerpt, number) {
        this.excerpt = excerpt;
        this.#remove([...this.#lines.children]);
        this.first = Math.max(Math.min(number, excerpt.to - 1), excerpt.from);
        this.#lines.append(...this.#painted(this.first, this.first + 1));
        this.#setBlanks(-Infinity);
    }

    // Draws the rows from `first` up to `end`, as far as the excerpt has them. What is seen does not move.
    show(first, end, { repaint = false } = {}) {
        [first, end] = [Math.max(first, this.excerpt.from), Math.min(end, this.excerpt.to)];
        const { scrollTop } = this.#box;
        const above = this.#above.offsetHeight;
        const anchor = Math.min(Math.max(this.top.number, first), end - 1);
        const was = this.element(anchor)?.offsetTop;
        const moved = () => this.element(anchor)?.offsetTop - was || 0;

        this.#remove([...this.#lines.children].filter((_, i) => this.first + i < first || this.first + i >= end));
        this.first = this.#lines.childElementCount ? Math.max(this.first, first) : first;
        if (repaint) this.#repaint();
        this.#lines.append(...this.#painted(this.end, end));
        this.#lines.prepend(...this.#painted(first, this.first));
        this.first = first;

        this.#setBlanks(above - moved());
        if (this.#box.scrollTop !== scrollTop + moved()) this.#box.scrollTop = scrollTop + moved();
    }

    // The blank above takes up a change while it can, as to set the scroll position would stop a flick on a phone.
    #setBlanks(steady) {
        const scale = Math.min(ROW_PX, MAX_PX / this.#outline.rows);
        const [above, below] = this.#rowsBeyond.map((rows) => Math.ceil(rows * scale));
        this.#above.style.height = `${steady >= above / 2 && steady <= above * 1.5 ? steady : above}px`;
        this.#below.style.height = `${below}px`;
    }

    #painted(first, end) {
        return Array.from({ length: Math.min(end, this.excerpt.to) - first }, (_, i) => this.#painter.paint(this.excerpt.row(first + i)));
    }

    // A row that is the same stays, and so does a selection in it.
    #repaint() {
        this.#painted(this.first, this.end).forEach((fresh, i) => {
            const old = this.#lines.children[i];
            if (old.isEqualNode(fresh)) return;
            old.after(fresh);
            this.#remove([old]);
        });
    }

    #remove(rows) {
        if (rows.some((row) => row.contains(document.activeElement))) this.#box.focus({ preventScroll: true });
        for (const row of rows) row.remove();
    }
}
