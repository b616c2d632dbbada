// Lists the search page's first hits under the search box, as the person types.
import { onTyping } from "./instant.js";

const OF_EACH_KIND = 4;
const DETAILS = 2;

function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

function textOf(cell) {
    for (const line of cell.querySelectorAll("div")) line.append(" ");
    return cell.textContent.trim();
}

function hit(row) {
    const link = row.querySelector("a");
    const own = link.closest("td");
    const details = [...row.cells].filter((cell) => cell !== own && !cell.matches(".nothing")).slice(0, DETAILS);
    const subtle = element("span", { className: "ob-subtle" }, details.map(textOf).join(" · "));
    return element("a", { href: link.getAttribute("href") }, element("span", {}, textOf(own)), " ", subtle);
}

function kind(section) {
    const rows = [...section.querySelectorAll("tbody tr:has(a)")].slice(0, OF_EACH_KIND);
    return rows.length ? [element("strong", {}, section.querySelector("h2").textContent), ...rows.map(hit)] : [];
}

export function suggest(form) {
    const box = form.elements.q;
    const list = form.querySelector(".ob-suggestions");

    onTyping(form, (page, url) => {
        const hits = [...page.querySelectorAll("main section")].flatMap(kind);
        const all = element("a", { href: url }, hits.length ? "All results" : "Nothing found. See what you can find");
        list.replaceChildren(...(box.value.trim() ? [...hits, all] : []));
    });

    form.addEventListener("keydown", (event) => {
        const stops = [box, ...list.querySelectorAll("a")];
        const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (step) {
            event.preventDefault();
            stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
        } else if (event.key === "Escape") {
            box.focus();
            list.replaceChildren();
        }
    });
    // Safari gives a clicked link no focus, so the list would close before the click.
    list.addEventListener("mousedown", (event) => event.preventDefault());
}
