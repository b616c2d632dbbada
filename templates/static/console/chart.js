// Stacked bars, by the Chart.js that Unfold loads.
export function draw(box) {
    const { labels, series } = JSON.parse(box.firstElementChild.textContent);
    const colours = { good: "#22a559", bad: "#e5484d", busy: "#4f8ff7", over: "#94a3b8" };
    const ticks = { color: "#7b8494", precision: 0, maxRotation: 0 };
    new Chart(box.querySelector("canvas"), {
        type: "bar",
        data: { labels, datasets: series.map(({ label, tone, counts }) => ({ label, data: counts, backgroundColor: colours[tone] })) },
        options: {
            animation: false,
            maintainAspectRatio: false,
            interaction: { mode: "index" },
            plugins: { legend: { position: "bottom", labels: { boxWidth: 12, color: ticks.color } } },
            scales: { x: { stacked: true, ticks, grid: { display: false } }, y: { stacked: true, ticks, grid: { color: "#8884" } } },
        },
    });
}
