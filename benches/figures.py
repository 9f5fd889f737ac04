"""What a case finds, and how that is shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rig import Sample

HEADINGS = ["Work", "nightdesk", "Beside", "Ratio", "Target", "Peak memory", "Met"]


@dataclass(frozen=True)
class Target:
    least: float | None = None
    most: float | None = None
    unit: str = "x"

    def is_met_by(self, value: float) -> bool:
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)

    def __str__(self) -> str:
        return f"≥ {self.least:g}{self.unit}" if self.most is None else f"≤ {self.most:g}{self.unit}"


@dataclass(frozen=True)
class Figure:
    work: str
    ours: str
    beside: str
    value: float
    target: Target | None = None
    megabytes: float | None = None
    most_megabytes: float | None = None

    def cells(self) -> list[str]:
        targets = [(self.target, self.value)] if self.target else []
        if self.most_megabytes and self.megabytes:
            targets.append((Target(most=self.most_megabytes, unit=" MB"), self.megabytes))
        is_met = all(target.is_met_by(value) for target, value in targets)
        return [
            self.work,
            self.ours,
            self.beside,
            f"{self.value:.2f}x" if self.beside else "",
            ", ".join(str(target) for target, _ in targets),
            f"{self.megabytes:.0f} MB" if self.megabytes else "",
            ("yes" if is_met else "**no**") if targets else "",
        ]


Case = Callable[[], Iterable[Figure]]


def rate(count: int, sample: Sample) -> str:
    per_second = count / sample.seconds
    return f"{per_second / 1000:,.0f} k/s" if per_second >= 100_000 else f"{per_second:,.0f}/s"


def duration(sample: Sample) -> str:
    return f"{sample.seconds:.2f} s" if sample.seconds >= 1 else f"{sample.seconds * 1000:.3g} ms"


def speed(
    work: str,
    count: int,
    ours: Sample,
    peer: tuple[str, Sample],
    least: float | None = None,
    most_megabytes: float | None = None,
) -> Figure:
    """How many times as fast as a peer `count` things were done."""
    name, theirs = peer
    beside = f"{name} {rate(count, theirs)}" + (f" in {theirs.megabytes:.0f} MB" if theirs.megabytes else "")
    target = Target(least=least) if least else None
    ratio = theirs.seconds / ours.seconds
    return Figure(work, rate(count, ours), beside, ratio, target, ours.megabytes, most_megabytes)


def cost(work: str, ours: Sample, plain: tuple[str, Sample], most: float | None = None) -> Figure:
    """How many times as long as a plainer case something took."""
    name, theirs = plain
    target = Target(most=most) if most else None
    ratio = ours.seconds / theirs.seconds
    return Figure(work, duration(ours), f"{name} {duration(theirs)}", ratio, target, ours.megabytes)


def limit(work: str, value: float, most: float, unit: str, megabytes: float | None = None) -> Figure:
    return Figure(work, f"{value:.1f}{unit}", "", value, Target(most=most, unit=unit), megabytes)


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table_head() -> str:
    return table_row(HEADINGS) + "\n" + table_row("---" for _ in HEADINGS)
