// "Search all" reads a long list in parts, so that no request takes long. This asks for each, and gathers what they find.
const GIVE_UP_MS = 30_000;

async function rowsAt(url) {
    const reply = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(GIVE_UP_MS) });
    if (!reply.ok) throw new Error(reply.statusText);
    return new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("rows");
}

export async function draw(link) {
    const rows = document.getElementById("rows");
    const note = document.getElementById("searched");
    let searched = 0;
    let part = rows;
    for (let further; (further = part.querySelector("[data-rows]")); ) {
        searched += Number(further.dataset.rows);
        link.href = further.getAttribute("href");
        note.textContent = `Searching, ${searched.toLocaleString("en")} rows so far…`;
        part = await rowsAt(link.href).catch(() => undefined);
        if (!part) return (note.textContent = `The search stopped after ${searched.toLocaleString("en")} rows.`);
        const found = rows.querySelector("tbody");
        if (found) found.append(...part.querySelectorAll("tbody > tr"));
        else rows.firstElementChild.replaceWith(part.firstElementChild);
    }
    note.remove();
    link.replaceWith(...part.querySelectorAll("[rel=next]"));
}
