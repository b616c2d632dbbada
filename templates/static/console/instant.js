// Sends a search form as the person types.
const PAUSE_MS = 150;

export function onTyping(form, show) {
    let pause, request;

    async function send() {
        const url = `${new URL(form.action).pathname}?${new URLSearchParams(new FormData(form))}`;
        const reply = await fetch(url, { signal: request.signal, redirect: "error" });
        if (reply.ok) show(new DOMParser().parseFromString(await reply.text(), "text/html"), url);
    }

    form.addEventListener("input", () => {
        clearTimeout(pause);
        request?.abort();
        request = new AbortController();
        // If it fails, Enter still sends the form, and the browser says why.
        pause = setTimeout(() => send().catch(() => {}), PAUSE_MS);
    });
}

// Fills each data-result from the page that comes back.
export function draw(form) {
    onTyping(form, (page, url) => {
        for (const part of document.querySelectorAll("[data-result]")) {
            part.replaceChildren(...page.getElementById(part.id).childNodes);
        }
        history.replaceState(null, "", url);
    });
}
