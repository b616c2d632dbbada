"""The results, as Markdown tables."""

from collections import defaultdict

LOAD = ("Case", "Server", "Requests a second", "Median ms", "p99 ms", "CPU ms a request")
CPU_PARTS = ("PostgreSQL's part", "The generator's CPU ms")


def number(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def _table(columns, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [columns, ["---"] * len(columns), *rows])


def _text(notes, tables):
    parts = (f"### {title}\n\n{_table(columns, rows)}" for (title, columns), rows in tables.items())
    return "\n\n".join([*notes, *parts])


class Report:
    def __init__(self, servers):
        self._servers = servers
        self._verdicts, self._earlier_verdicts = defaultdict(dict), {}
        self._tables = defaultdict(list)
        self.notes = []

    def judge(self, case, goal, server, figure, met):
        self._verdicts[case, goal][server] = figure if met else f"**missed:** {figure}"

    def add(self, title, columns, *row):
        self._tables[title, columns].append([number(cell) if isinstance(cell, float) else cell for cell in row])

    def add_load(self, title, case, server, figures):
        latencies = figures.latency_ms(0.5), figures.latency_ms(0.99)
        database, generator = map(figures.ms_a_request, ("database_seconds", "generator_seconds"))
        parts = f"{number(database)} ({database / figures.cpu_ms:.0%})" if database else "", generator
        self.add(title, LOAD + CPU_PARTS, case, server, figures.per_second, *latencies, figures.cpu_ms, *parts)

    def judge_ratio(self, case, goal, server, ratio, at_least):
        """`at_least` has the target on each database."""
        figure = f"{number(ratio)} times, of {at_least[server]:g}"
        self.judge(case, goal, server, figure, ratio >= at_least[server])

    def _targets(self, verdicts):
        rows = [[*target, *(cells.get(name, "") for name in self._servers)] for target, cells in verdicts.items()]
        return {("Targets", ("Case", "Target", *self._servers)): rows} if rows else {}

    def print_news(self):
        """What was added since the last call, so that a measurement that is stopped keeps it."""
        if text := _text(self.notes, self._tables | self._targets(self._verdicts)):
            print(text, end="\n\n", flush=True)
        for target, cells in self._verdicts.items():
            self._earlier_verdicts.setdefault(target, {}).update(cells)
        for part in (self.notes, self._tables, self._verdicts):
            part.clear()

    def summary(self):
        """Every verdict that has been printed."""
        return _text([], self._targets(self._earlier_verdicts))
