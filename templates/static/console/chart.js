// Stacked bars or lines over days, by the Chart.js that Unfold loads.
const COLOURS = { good: "#22a559", bad: "#e5484d", busy: "#4f8ff7", over: "#94a3b8" };
const TEXT = "#7b8494";
const TIMES = [["h", 3_600_000], ["min", 60_000], ["s", 1000]];

// Times are drawn in the largest unit that suits them all, so that the ticks are round.
function scaleOf(unit, series) {
    if (unit !== "ms") return [unit, 1];
    const most = Math.max(...series.flatMap(({ counts }) => counts));
    const [name, size] = TIMES.find(([, ms]) => most >= 2 * ms) ?? TIMES.at(-1);
    return [` ${name}`, size];
}

export function draw(box) {
    const { labels, series, kind = "bar", unit = "" } = JSON.parse(box.firstElementChild.textContent);
    const [suffix, size] = scaleOf(unit, series);
    const words = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 }) + suffix;
    const stacked = kind === "bar";
    const datasets = series.map(({ label, tone, counts }) => ({
        label,
        data: counts.map((count) => (count === null ? null : count / size)),
        backgroundColor: COLOURS[tone],
        borderColor: COLOURS[tone],
        borderDash: tone === "over" ? [4, 4] : [],
    }));
    new Chart(box.querySelector("canvas"), {
        type: kind,
        data: { labels, datasets },
        options: {
            animation: false,
            maintainAspectRatio: false,
            interaction: { mode: "index", intersect: false },
            datasets: {
                bar: { maxBarThickness: 48 },
                line: { borderWidth: 2, clip: 6, pointRadius: labels.length > 30 ? 1.5 : 2.5, spanGaps: true },
            },
            plugins: {
                legend: { display: series.length > 1, position: "bottom", labels: { boxHeight: 8, color: TEXT, usePointStyle: true } },
                tooltip: {
                    filter: ({ raw }) => raw !== null,
                    callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${words(raw)}` },
                },
            },
            scales: {
                x: { stacked, ticks: { color: TEXT, maxRotation: 0, autoSkipPadding: 16 }, grid: { display: false } },
                y: {
                    stacked,
                    min: 0,
                    max: unit === "%" ? 100 : undefined,
                    ticks: { color: TEXT, precision: unit === "ms" ? 1 : 0, maxTicksLimit: 6, callback: words },
                    grid: { color: "#8884" },
                },
            },
        },
    });
}
