// What every page does. A part that needs more names its module in data-draw.
import { keepLive } from "./live.js";
import { suggest } from "./suggestions.js";

async function draw(root) {
    for (const element of root.querySelectorAll("[data-draw]")) {
        (await import(`./${element.dataset.draw}.js`)).draw(element);
    }
}

// The older way, as the clipboard is only there over https and on localhost.
function copyByCommand(source) {
    const supply = (event) => {
        event.clipboardData.setData("text/plain", source.textContent);
        event.preventDefault();
    };
    document.addEventListener("copy", supply);
    getSelection().selectAllChildren(source);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
    // A live page does not update a part while its text is selected.
    if (isCopied) getSelection().removeAllRanges();
    return isCopied;
}

async function copy(button) {
    const source = button.previousElementSibling;
    const isWritten = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
    button.textContent = isWritten || copyByCommand(source) ? "Copied" : "Selected";
}

async function check(input) {
    const { name, value, form } = input;
    const body = new URLSearchParams({ name, value, csrfmiddlewaretoken: form.csrfmiddlewaretoken.value });
    const reply = await fetch(input.dataset.check, { method: "POST", body, redirect: "error" });
    const problem = await reply.text();
    if (reply.ok && input.value === value) {
        document.getElementById(`${input.id}_error`).textContent = problem;
        input.setAttribute("aria-invalid", Boolean(problem));
    }
}

let pause;
document.addEventListener("input", ({ target }) => {
    if (!target.dataset.check) return;
    clearTimeout(pause);
    pause = setTimeout(check, 300, target);
});
document.addEventListener("click", ({ target }) => target.matches("[data-copy]") && copy(target));
document.addEventListener("keydown", (event) => {
    const box = document.getElementById("find");
    const hasCommand = event.ctrlKey || event.metaKey;
    const isShortcut = hasCommand ? event.key === "k" : event.key === "/" && !event.target.matches("input, textarea, select");
    if (!box || !isShortcut || event.defaultPrevented) return;
    event.preventDefault();
    box.focus();
    box.select();
});

document.querySelectorAll(".ob-find").forEach(suggest);

const main = document.getElementById("main");
if ("live" in main.dataset) keepLive(main, draw);
draw(main);
