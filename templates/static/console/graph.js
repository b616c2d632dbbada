// A run's jobs as links, laid out by dagre, over their dependencies.
const HEIGHT = 42;
const LETTER_WIDTH = 7.3;
// A graph that would be too small to read scrolls instead.
const MIN_ZOOM = 0.75;

const dagreLoaded = new Promise((resolve) => {
    const src = new URL("vendor/dagre.min.js", import.meta.url);
    document.head.append(Object.assign(document.createElement("script"), { src, onload: resolve }));
});

// Statuses change far more often than the shape does.
let last = {};

function layOut({ nodes, edges }) {
    const shape = JSON.stringify([nodes.map((node) => node.name), edges.map((edge) => [edge.from, edge.to])]);
    if (shape === last.shape) return last.layout;
    const layout = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 14, ranksep: 44, marginx: 16, marginy: 16 });
    nodes.forEach((node, index) => {
        layout.setNode(index, { width: Math.min(Math.max(node.name.length, 11), 36) * LETTER_WIDTH + 26, height: HEIGHT });
    });
    for (const edge of edges) layout.setEdge(edge.from, edge.to, {});
    dagre.layout(layout);
    last = { shape, layout };
    return layout;
}

function curve(from, points, to) {
    const stops = [{ x: from.x + from.width / 2, y: from.y }, ...points.slice(2, -2), { x: to.x - to.width / 2, y: to.y }];
    const bends = stops.slice(1).map(({ x, y }, index) => {
        const middle = (stops[index].x + x) / 2;
        return `C${middle},${stops[index].y} ${middle},${y} ${x},${y}`;
    });
    return `M${stops[0].x},${stops[0].y}${bends.join("")}m-5,-4l5,4l-5,4`;
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const drawing = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);

export async function draw(box) {
    await dagreLoaded;
    const graph = JSON.parse(box.firstElementChild.textContent);
    const layout = layOut(graph);
    const { width: whole, height } = layout.graph();
    const zoom = Math.min(Math.max((document.getElementById("heading").clientWidth - 4) / whole, MIN_ZOOM), 1);
    const canvas = element("div", { style: `width: ${whole}px; height: ${height}px; zoom: ${zoom}` });
    const lines = canvas.appendChild(drawing("svg"));
    lines.setAttribute("aria-hidden", "true");
    for (const { from, to, critical } of graph.edges) {
        const line = lines.appendChild(drawing("path"));
        line.setAttribute("d", curve(layout.node(from), layout.edge(from, to).points, layout.node(to)));
        line.classList.toggle("critical", critical);
    }
    const placed = graph.nodes.map((node, index) => ({ ...layout.node(index), ...node }));
    for (const { x, y, width, name, url, status, tone, sign } of placed.sort((a, b) => a.x - b.x || a.y - b.y)) {
        const style = `left: ${x - width / 2}px; top: ${y - HEIGHT / 2}px; width: ${width}px; height: ${HEIGHT}px`;
        const link = canvas.appendChild(element("a", { href: url, title: name, className: tone, style }));
        link.append(element("strong", { textContent: name }), element("small", { textContent: `${sign} ${status}` }));
    }
    box.append(canvas);
}
