"""Draws a few milliseconds of a `KERNEL_TRACE` in which tokens interrupt the batch job."""

from typing import Any

LEFT, RIGHT, MICROSECONDS = 120, 780, 8_000
LANES = [("predict", "a token", "#d1495b", 34), ("score", "the batch job", "#2a7f9e", 72)]


def draw(events: list[dict[str, Any]]) -> str:
    runs = [event for event in events if event.get("cat") == "run"]
    jobs = [run for run in runs if run["name"].startswith("score")]
    last_job = [run for run in jobs if run["args"]["task"] == jobs[-1]["args"]["task"]]
    origin = last_job[len(last_job) // 4]["ts"] + 500

    def x(time: float) -> float:
        return float(LEFT + (RIGHT - LEFT) * min(max((time - origin) / MICROSECONDS, 0), 1))

    parts = ['<rect width="800" height="150" fill="white"/>']
    for kernel, label, colour, top in LANES:
        parts.append(f'<text x="{LEFT - 10}" y="{top + 19}" text-anchor="end">{label}</text>')
        for run in runs:
            start, end = x(run["ts"]), x(run["ts"] + run["dur"])
            if run["name"].startswith(kernel) and end > start:
                size = f'width="{end - start:.1f}" height="28"'
                parts.append(f'<rect x="{start:.1f}" y="{top}" {size} fill="{colour}"/>')
    for event in events:
        is_request = event.get("ph") == "b" and event["args"]["priority"] == 0
        if is_request and LEFT < x(event["ts"]) < RIGHT:
            parts.append(f'<path d="M{x(event["ts"]):.1f} 32l-5 -9h10z"/>')
    parts.append(f'<text x="{LEFT - 10}" y="30" text-anchor="end">asked for</text>')
    parts.append(f'<path d="M{LEFT} 110H{RIGHT}" stroke="black"/>')
    for millisecond in range(MICROSECONDS // 1000 + 1):
        at = x(origin + 1000 * millisecond)
        parts.append(f'<path d="M{at:.1f} 110v5" stroke="black"/>')
        parts.append(f'<text x="{at:.1f}" y="132" text-anchor="middle">{millisecond} ms</text>')
    style = 'viewBox="0 0 800 150" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {style}>', *parts, "</svg>\n"])
