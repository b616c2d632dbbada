// A run's jobs as links, laid out by dagre, over their dependencies.
const HEIGHT = 42;
const LETTER_WIDTH = 7.3;
// A graph that would be too small to read scrolls instead.
const MIN_ZOOM = 0.85;

const dagreLoaded = new Promise((resolve) => {
    const src = new URL("vendor/dagre.min.js", import.meta.url);
    document.head.append(Object.assign(document.createElement("script"), { src, onload: resolve }));
});

// Statuses change far more often than the shape does.
const last = {};

function layOut({ nodes, edges }, rankdir) {
    const shape = JSON.stringify([nodes.map((node) => node.name), edges.map((edge) => [edge.from, edge.to])]);
    if (shape === last[rankdir]?.shape) return last[rankdir].layout;
    const layout = new dagre.graphlib.Graph().setGraph({ rankdir, nodesep: 14, ranksep: rankdir === "LR" ? 44 : 30, marginx: 16, marginy: 16 });
    nodes.forEach((node, index) => {
        layout.setNode(index, { width: Math.min(Math.max(node.name.length, 11), 36) * LETTER_WIDTH + 26, height: HEIGHT });
    });
    for (const edge of edges) layout.setEdge(edge.from, edge.to, {});
    dagre.layout(layout);
    last[rankdir] = { shape, layout };
    return layout;
}

// From left to right if that fits, or else whichever way is narrower.
function fittingLayout(graph, room) {
    const across = layOut(graph, "LR");
    if (across.graph().width * MIN_ZOOM <= room) return across;
    const down = layOut(graph, "TB");
    return down.graph().width < across.graph().width ? down : across;
}

const mirrored = ({ x, y, width, height }) => ({ x: y, y: x, width: height, height: width });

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
    const room = document.getElementById("heading").clientWidth - 4;
    const layout = fittingLayout(graph, room);
    const { width: whole, height, rankdir } = layout.graph();
    const zoom = Math.min(Math.max(room / whole, MIN_ZOOM), 1);
    const canvas = element("div", { style: `width: ${whole}px; height: ${height}px; zoom: ${zoom}` });
    const lines = canvas.appendChild(drawing("svg"));
    lines.setAttribute("aria-hidden", "true");
    // A line that runs down is drawn as one that runs across, and then mirrored in the diagonal.
    const [turned, transform] = rankdir === "TB" ? [mirrored, "matrix(0 1 1 0 0 0)"] : [(each) => each, ""];
    for (const { from, to, critical } of graph.edges) {
        const line = lines.appendChild(drawing("path"));
        line.setAttribute("d", curve(turned(layout.node(from)), layout.edge(from, to).points.map(turned), turned(layout.node(to))));
        line.setAttribute("transform", transform);
        line.classList.toggle("critical", critical);
    }
    const placed = graph.nodes.map((node, index) => ({ ...layout.node(index), ...node }));
    placed.sort((a, b) => turned(a).x - turned(b).x || turned(a).y - turned(b).y);
    for (const { x, y, width, name, url, status, tone, sign } of placed) {
        const style = `left: ${x - width / 2}px; top: ${y - HEIGHT / 2}px; width: ${width}px; height: ${HEIGHT}px`;
        const link = canvas.appendChild(element("a", { href: url, title: name, className: tone, style }));
        link.append(element("strong", { textContent: name }), element("small", { textContent: `${sign} ${status}` }));
    }
    box.append(canvas);
}
