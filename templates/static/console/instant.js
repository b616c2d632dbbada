// Sends a search form as the person types, and fills each data-result from the page that comes back.
const PAUSE_MS = 150;

export function draw(form) {
    let pause, request;

    async function show() {
        request?.abort();
        request = new AbortController();
        const url = `${location.pathname}?${new URLSearchParams(new FormData(form))}`;
        const reply = await fetch(url, { signal: request.signal, redirect: "error" });
        if (!reply.ok) return;
        const page = new DOMParser().parseFromString(await reply.text(), "text/html");
        for (const part of document.querySelectorAll("[data-result]")) {
            part.replaceChildren(...page.getElementById(part.id).childNodes);
        }
        history.replaceState(null, "", url);
    }

    form.addEventListener("input", () => {
        clearTimeout(pause);
        // If it fails, Enter still sends the form, and the browser says why.
        pause = setTimeout(() => show().catch(() => {}), PAUSE_MS);
    });
}
